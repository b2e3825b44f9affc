/*
 * One key's file, STORE/keys/REPOSITORY+TYPE+TAG.json, which is only ever replaced whole:
 * {"format": 1, "id", "policy": TEXT or null, "versions": [{"created", "wrapped" or "revoked"}]}.
 */
#pragma once

#include "attest/broker/hsm.h"

#define RECORD_FORMAT 1

/* Checks everything that the functions below rely on. */
int record_parse(const char *id, struct bytes text, json_t **ret, struct error *error);

/* -ENOENT if there is no such key. The id is one from key_id_parse(). */
int record_load(const char *store, const char *id, json_t **ret, struct error *error);

/* With the store's lock held. */
int record_save(const char *store, const json_t *record, struct error *error);

/* An array of the ids, sorted. */
int record_list(const char *store, json_t **ret, struct error *error);

/* Replaces version 0 by the newest. -ENOENT if there is none, -EKEYREVOKED if it is revoked. */
int record_version(const json_t *record, uint32_t *version, uint8_t ret[static HSM_WRAPPED_SIZE],
		   struct error *error);

/* A decimal number from 1 to KEY_VERSIONS_MAX, or else 0. */
uint32_t record_version_parse(const char *text);
