/* Sealing a file or a folder, and opening it again. Memory does not grow with either. */
#pragma once

#include <sys/types.h>

#include "attest/seal/header.h"

struct seal_totals {
	uint64_t files, bytes;
	uint64_t links; /* symbolic links that were sealed as what they lead to */
};

struct seal_options {
	const char *input, *output;
	const char *name; /* NULL: the input's */
	const char *key_id;
	uint32_t key_version;
	unsigned int chunk_bits; /* 0: SEAL_CHUNK_BITS */
	bool force;
};

/* The output appears whole or not at all. */
int seal(const struct seal_options *options, const uint8_t key[static SEAL_KEY_SIZE],
	 struct seal_totals *ret, struct error *error);

struct unseal_options {
	int input;
	const char *output;
	const char *name; /* what it must have been sealed as; NULL for any */
	mode_t mode;      /* of the files */
	bool force, allow_disk;

	/* Called once the output is known to be usable, so that no key is released in vain. */
	int (*key)(void *context, const struct seal_header *header,
		   uint8_t ret[static SEAL_KEY_SIZE], struct error *error);
	void *context;
};

/* No plaintext has a name before all of it has verified. */
int unseal(const struct unseal_options *options, struct seal_totals *ret, struct error *error);
