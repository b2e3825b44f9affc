/*
 * Plaintext that waits for the rest to verify. It lies in files that have no name, on the output's
 * file system, so the kernel discards it if the process is killed.
 */
#pragma once

#include <sys/types.h>

#include "attest/seal/entry.h"

#define DRAFT_HELD_MAX 4096

struct draft {
	int dir; /* not owned */
	/* The entries in order, with the bytes of every file that is not held. */
	int journal;
	/* Large files, which need only be given their names. Descriptors are too few for all. */
	int held[DRAFT_HELD_MAX];
	size_t held_count, held_max;
};

/* Each returns a negative errno on failure. */
int draft_init(struct draft *draft, int dir);

/* Returns the descriptor that a file's bytes are to be written to. */
int draft_add(struct draft *draft, const struct seal_entry *entry);

/* Makes the tree in dir, with its root under this name. Folders and programs add x to each r. */
int draft_build(struct draft *draft, int dir, const char *name, mode_t mode, struct error *error);

void draft_done(struct draft *draft);
