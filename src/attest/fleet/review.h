/* Which node a service account's token was issued on, by the API server's word. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define REVIEW_PATH "/apis/authentication.k8s.io/v1/tokenreviews"
#define REVIEW_AUDIENCE "gpuguard-attest"

/* Points into the reply. */
struct review {
	const char *name, *uid;
};

json_t *review_request(const char *token);

/* user is "system:serviceaccount:NAMESPACE:NAME". -EACCES for any other token. */
int review_read(const json_t *reply, const char *user, struct review *ret, struct error *error);
