/*
 * The broker's folder of keys, each wrapped under a key that stays in a PKCS#11 token. Several
 * processes may use it at once; nothing is cached, so each sees the others' changes.
 */
#pragma once

#include "attest/evidence/bytes.h"

#define KEY_SIZE 32
#define KEY_ID_PART_MAX 64
#define KEY_ID_SIZE (3UL * (KEY_ID_PART_MAX + 1))
#define KEY_VERSIONS_MAX 1000

/*
 * Checks "repository/type/tag", or expands NAME to "default/key/NAME". A part has letters, digits,
 * '.', '_' and '-', and starts with a letter or a digit.
 */
int key_id_parse(const char *text, char ret[static KEY_ID_SIZE], struct error *error);

struct key {
	char id[KEY_ID_SIZE];
	uint32_t version; /* from 1 */
	uint8_t secret[KEY_SIZE];
};

void key_wipe(struct key *key);
#define cleanup_key CLEANUP(key_wipe)

/* A --key-file: exactly 32 bytes, or 64 hexadecimal digits. */
int key_file_read(const char *path, uint8_t ret[static KEY_SIZE], struct error *error);

struct keystore;

/* The token is opened when it is first needed. One store at a time in a process. */
int keystore_open(const char *folder, struct keystore **ret, struct error *error);
void keystore_close(struct keystore *store);
DEFINE_CLEANUP(struct keystore *, keystore_close)
#define cleanup_keystore CLEANUP(keystore_closep)

/*
 * Unwraps a key for its owner, as `seal` does, and records that in the audit log. id may be a bare
 * NAME; version 0 is the newest. -ENOENT if there is none, -EKEYREVOKED if it is revoked.
 */
int keystore_export(struct keystore *store, const char *id, uint32_t version, struct key *ret,
		    struct error *error);
