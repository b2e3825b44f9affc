/* A client's key as a JWK, and a resource encrypted to it as a JWE, in the shapes of Trustee. */
#pragma once

#include <openssl/evp.h>

#include "attest/evidence/bytes.h"

#define JWK_RSA_BITS_MIN 2048
#define JWK_RSA_BITS_MAX 8192

#define cleanup_jwk CLEANUP(jwk_freep)
static inline void jwk_freep(EVP_PKEY **key)
{
	EVP_PKEY_free(*key);
}

/* A new P-256 key pair, or NULL. */
EVP_PKEY *jwk_generate(void);

/*
 * The public part of a P-256, P-521 or RSA key, with exactly the members that the protocol hashes:
 * kty, crv, alg, x and y, or kty, alg, n and e. NULL for another kind of key.
 */
json_t *jwk_encode(const EVP_PKEY *key);

/* A public key to encrypt to. Checks alg, the point or the modulus; ignores other members. */
int jwk_decode(const json_t *jwk, EVP_PKEY **ret, struct error *error);

/* Flattened JSON: A256GCM under ECDH-ES+A256KW or RSA-OAEP-256, as the key's kind decides. */
int jwe_encrypt(EVP_PKEY *recipient, struct bytes plaintext, json_t **ret, struct error *error);

/* Allocates; use bytes_free(). -EBADMSG if the message is malformed, altered or not for the key. */
int jwe_decrypt(EVP_PKEY *key, const json_t *jwe, struct bytes *ret, struct error *error);
