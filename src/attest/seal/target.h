/* Where the plaintext goes, and its last step there. */
#pragma once

#include "attest/seal/draft.h"
#include "attest/seal/seal.h"

struct target {
	const struct unseal_options *options;
	bool folder;
	bool inside; /* the output is a folder that exists, and dir is that; otherwise its parent */
	int dir;
	char name[NAME_MAX + 1]; /* of what is made in dir; empty if a folder's entries go there */
};

/* Refuses a disk, too little room for size bytes, and whatever would be overwritten. */
int target_open(struct target *target, const struct unseal_options *options, bool folder,
		uint64_t size, struct error *error);

/* A file that goes into an existing folder takes the name that it was sealed under. */
int target_name(struct target *target, const char *sealed_name, struct error *error);

int target_publish(struct target *target, struct draft *draft, struct error *error);
void target_done(struct target *target);
