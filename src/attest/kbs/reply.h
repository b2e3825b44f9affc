/* What a broker's replies mean. */
#pragma once

#include "attest/evidence/bytes.h"

/* The object of a 200 reply. Any other is an error as client.h describes, with the words escaped.
 */
int reply_parse(int status, struct bytes body, json_t **ret, struct error *error);

/* The nonce of a reply to /kbs/v0/auth, which owns it. */
int reply_challenge(const json_t *reply, const char **ret, struct error *error);
