/* Compact JSON Web Tokens, signed with ES256 and nothing else. */
#pragma once

#include "attest/jose/jwe.h"

/* key is a P-256 pair. The caller frees the text; NULL on failure. */
char *jwt_sign(EVP_PKEY *key, const json_t *claims);

/* The claims, or NULL unless this key signed them. Their dates are for the caller to check. */
json_t *jwt_verify(EVP_PKEY *key, const char *token);
