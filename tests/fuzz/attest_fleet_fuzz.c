/* What the API server may answer: a TokenReview, or a list of nodes. */
#include <string.h>

#include "attest/fleet/review.h"
#include "attest/fleet/roster.h"
#include "attest/fleet/taint.h"

static bool last_step_is(const json_t *summary, const char *value, const char *op)
{
	cleanup_json json_t *patch = taint_patch(summary, value);

	return strcmp(json_text_at(json_array_get(patch, json_array_size(patch) - 1), "op"), op) ==
	       0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_json json_t *reply = json_loadb((const char *)data, size, 0, NULL);
	CLEANUP(roster_done) struct roster roster = { .rules = { .lapse = 1, .cap = 1 } };
	cleanup_json json_t *pool = json_object();
	struct review review;
	struct error error;
	const json_t *item;
	size_t i;

	if (review_read(reply, "system:serviceaccount:a:b", &review, &error) == 0) {
		const struct roster_report report = { review.uid, review.name, .accepted = true };

		if (strchr(review.name, '/') || roster_report(&roster, &report, 0) != 1)
			abort();
	} else if (strpbrk(error.text, "\n\033")) {
		abort();
	}

	json_array_foreach(json_object_get(reply, "items"), i, item) {
		json_t *summary = taint_summary(item);

		if (!summary)
			continue;
		if (taint_gate(summary) == FLEET_OPEN ? !last_step_is(summary, TAINT_FAILED, "add")
						      : !last_step_is(summary, NULL, "remove"))
			abort();
		json_object_set_new(pool, json_text_at(summary, "uid"), summary);
	}
	if (roster_observe(&roster, pool, 1) < 0 || roster.count < json_object_size(pool))
		abort();
	return 0;
}
