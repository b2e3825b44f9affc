/* Tells of a response: in an event, and in a Kubernetes Event on the pod. */
#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/notes.h"
#include "respond/internal.h"

#define NOTICES_MAX 256

const char *subject_name(const json_t *subject, char name[static 512])
{
	cleanup_json json_t *cgroup = json_line(json_text_at(subject, "cgroup"));

	if (json_object_get(subject, "uid"))
		snprintf(name, 512, "the pod %s/%s", json_text_at(subject, "namespace"),
			 json_text_at(subject, "name"));
	else
		snprintf(name, 512, "the cgroup %s",
			 json_string_length(cgroup) < 480 ? json_string_value(cgroup)
							  : "with a long name");
	return name;
}

/* Its name is fixed now, so that posting it twice makes one Event. */
void response_notify(struct responder *responder, const json_t *subject, const char *reason,
		     const char *detail)
{
	const char *name = json_text_at(subject, "name"),
		   *namespace = json_text_at(subject, "namespace");
	int64_t now = clock_ns(CLOCK_REALTIME);
	char when[32];
	struct tm tm;

	if (!json_object_get(subject, "uid"))
		return;
	if (json_array_size(responder->notices) >= NOTICES_MAX) {
		json_count(responder->totals, "unposted", 1);
		return;
	}
	strftime(when, sizeof(when), "%FT%TZ", gmtime_r(&(time_t){ now / NS_PER_S }, &tm));
	json_array_append_new(
		responder->notices,
		json_pack("{s{so ss} s{ss ss ss ss ss} ss so ss s{ss ss*} ss ss si}", "metadata",
			  "name",
			  json_sprintf("gpuguard.%s.%" PRIx64, json_text_at(subject, "uid"), now),
			  "namespace", namespace, "involvedObject", "apiVersion", "v1", "kind",
			  "Pod", "name", name, "namespace", namespace, "uid",
			  json_text_at(subject, "uid"), "reason", reason, "message",
			  json_sprintf("gpuguard %s.", detail), "type",
			  strcmp(reason, "Released") == 0 ? "Normal" : "Warning", "source",
			  "component", "gpuguard", "host", responder->setup.cluster->node,
			  "firstTimestamp", when, "lastTimestamp", when, "count", 1));
	responder->is_dirty = true;
	api_post_notices(responder);
}

static uint16_t slot_named(const struct responder *responder, const char *name)
{
	const struct roster_entry *roster = kernel_shared(responder->setup.kernel)->roster;

	for (int slot = 1; slot < ROSTER_SLOTS; slot++)
		if (strcmp(roster[slot].name, name) == 0)
			return slot;
	return TENANT_HOST;
}

void response_report(struct responder *responder, const json_t *subject,
		     const struct event_record *cause, const char *state, const char *reason,
		     const char *detail)
{
	struct event_record record = cause ? *cause : (struct event_record){};

	if (reason)
		response_notify(responder, subject, reason, detail);
	if (!responder->setup.collector)
		return;
	record.rule = RULE_GUARD_RESPONSE;
	record.verdict = VERDICT_OBSERVED;
	record.op = OP_RESPONSE;
	record.tenant = slot_named(responder, json_text_at(subject, "tenant"));
	snprintf(record.pod, sizeof(record.pod), "%s", json_text_at(subject, "pod"));
	snprintf(record.container, sizeof(record.container), "%s",
		 json_text_at(subject, "container"));
	collector_add(responder->setup.collector, &record, detail,
		      json_pack("{s{ss ss ss sb sO*}}", "response", "action",
				json_text_at(subject, "action"), "state", state, "rule",
				json_text_at(subject, "rule"), "dry_run",
				strcmp(state, "dry-run") == 0, "evidence",
				json_object_get(subject, "evidence")));
}
