/* The firmware's log of what it extended into a TD's runtime registers (the ACPI table CCEL). */
#pragma once

#include <openssl/types.h>

#include "attest/evidence/bytes.h"

#define RTMR_COUNT 4
#define RTMR_SIZE 48

struct eventlog {
	uint8_t rtmr[RTMR_COUNT][RTMR_SIZE];
	size_t extends;
};

/* Only the digests are replayed, so nothing that an event says about itself is given out. */
int eventlog_replay(struct bytes log, struct eventlog *ret, struct error *error);

/* value = hash(value || digest). */
bool eventlog_extend(const EVP_MD *hash, uint8_t *value, const uint8_t *digest);
