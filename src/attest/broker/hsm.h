/* Wrapping under an AES key that cannot leave its PKCS#11 token. */
#pragma once

#include "attest/broker/keystore.h"

#define HSM_IV_SIZE 12
#define HSM_WRAPPED_SIZE (HSM_IV_SIZE + KEY_SIZE + 16)
#define HSM_LABEL_MAX 32

struct hsm_options {
	const char *module, *token, *pin;
	const char *key;   /* the wrapping key's label */
	bool create_token; /* in the module's first free slot; only for a module of our own */
	bool create_key;   /* unless there is one */
};

struct hsm;

/* -EKEYREJECTED if the PIN is refused. */
int hsm_open(const struct hsm_options *options, struct hsm **ret, struct error *error);
void hsm_close(struct hsm *hsm);
DEFINE_CLEANUP(struct hsm *, hsm_close)

bool hsm_is_logged_in(const struct hsm *hsm);

/* AES-256-GCM in the token. The binding is its associated data. */
int hsm_wrap(struct hsm *hsm, const char *binding, const uint8_t secret[static KEY_SIZE],
	     uint8_t ret[static HSM_WRAPPED_SIZE], struct error *error);
int hsm_unwrap(struct hsm *hsm, const char *binding, const uint8_t wrapped[static HSM_WRAPPED_SIZE],
	       uint8_t ret[static KEY_SIZE], struct error *error);
