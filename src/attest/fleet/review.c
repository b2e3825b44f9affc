#include "attest/fleet/review.h"

#include <string.h>

#include "attest/fleet/taint.h"
#include "base/text.h"

json_t *review_request(const char *token)
{
	return json_pack("{ss ss s{ss s[s]}}", "apiVersion", "authentication.k8s.io/v1", "kind",
			 "TokenReview", "spec", "token", token, "audiences", REVIEW_AUDIENCE);
}

/* Empty unless the array holds exactly one string. */
static const char *only(const json_t *object, const char *key)
{
	const json_t *values = json_object_get(object, key);

	return json_array_size(values) == 1 ? json_string_value(json_array_get(values, 0)) ?: ""
					    : "";
}

int review_read(const json_t *reply, const char *user, struct review *ret, struct error *error)
{
	const json_t *status = json_object_get(reply, "status");
	const json_t *owner = json_object_get(status, "user");
	const json_t *extra = json_object_get(owner, "extra");
	const bool valid = json_is_true(json_object_get(status, "authenticated"));
	const char *said = valid ? json_text_at(owner, "username") : json_text_at(status, "error");
	cleanup_free char *shown = text_escape(said, strlen(said));
	const struct review review = { only(extra, "authentication.kubernetes.io/node-name"),
				       only(extra, "authentication.kubernetes.io/node-uid") };

	if (!valid)
		return error_set(error, -EACCES, "the API server does not accept the token: %.300s",
				 shown ?: "");
	/* An authenticator that knows no audiences passes a token that was meant for another. */
	if (strcmp(only(status, "audiences"), REVIEW_AUDIENCE) != 0)
		return error_set(error, -EACCES, "the token's audience is not " REVIEW_AUDIENCE);
	if (strcmp(said, user) != 0)
		return error_set(error, -EACCES, "the token belongs to %.300s, not to %s",
				 shown ?: "", user);
	if (!*only(extra, "authentication.kubernetes.io/pod-uid") ||
	    !taint_is_node_name(review.name) || !*review.uid ||
	    strlen(review.uid) >= FLEET_UID_SIZE)
		return error_set(
			error, -EACCES,
			"the token names no node: it must be bound to a pod on a registered node, in Kubernetes 1.30 or later");
	*ret = review;
	return 0;
}
