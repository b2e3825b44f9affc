/* The key store as the broker's own commands and its server use it. */
#pragma once

#include "attest/broker/record.h"
#include "attest/verify/reference.h"

#define KEYSTORE_FORMAT 1
#define KEYSTORE_LOCK_WAIT_S 30

struct keystore {
	char *folder;
	json_t *settings; /* store.json */
	bool test;
	struct softhsm *softhsm;
	struct hsm *hsm;
	bool pin_refused;
};

struct keystore_options {
	bool test;
	bool if_missing; /* a store of the same environment is left as it is */
	const char *const *names;
	size_t name_count;
	/* Without a module, SoftHSM2 inside the store. */
	const char *module, *token, *pin_file, *wrapping_key;
};

/* Returns 1 if it made the store, and 0 if it left one. */
int keystore_create(const char *folder, const struct keystore_options *options,
		    struct error *error);

/* Opens the token, or opens it again if it has dropped the session. */
int keystore_connect(struct keystore *store, bool create, struct error *error);

/* -EPERM for a test policy in a production store. */
int keystore_check_policy(const struct keystore *store, const struct reference *policy,
			  const char *name, struct error *error);

/* A record's policy, which is checked again. *ret is NULL if it has none, which denies. */
int keystore_policy(const struct keystore *store, const json_t *record, struct reference **ret,
		    struct error *error);

/* Writes no audit record: that is for the caller, before the key goes anywhere. */
int keystore_unwrap(struct keystore *store, const json_t *record, uint32_t version, struct key *ret,
		    struct error *error);

/*
 * The changes. Each is in the audit log, and then on the disk, when it returns. The id is one
 * from key_id_parse(). A NULL secret is a random one, and a NULL policy denies.
 */
int keystore_add(struct keystore *store, const char *id, const uint8_t *secret,
		 const char *policy_file, struct error *error);
int keystore_set_policy(struct keystore *store, const char *id, const char *policy_file,
			struct error *error);
/* Returns the new version. */
int keystore_rotate(struct keystore *store, const char *id, const uint8_t *secret,
		    struct error *error);
/* Erases a version, or with 0 all of them. Takes effect even if the audit log then fails. */
int keystore_revoke(struct keystore *store, const char *id, uint32_t version, struct error *error);

/* Records what the user of this process did. Takes details. */
int keystore_audit(const struct keystore *store, const char *event, const char *decision,
		   json_t *details, struct error *error);
