/*
 * The plaintext is a tree of entries. Each has one name and never a path, and none is a link, so
 * nothing in a sealed file can lead out of the folder that it is opened into.
 */
#pragma once

#include <limits.h>

#include "attest/seal/stream.h"

#define SEAL_DEPTH_MAX 64
#define SEAL_RESERVED ".gpuguard-unsealing" /* no name starts so */

enum seal_type {
	SEAL_FILE = 'f',    /* its bytes follow */
	SEAL_PROGRAM = 'x', /* a file that is executable */
	SEAL_FOLDER = 'd',  /* its entries follow, up to an end */
	SEAL_END = 'e',
};

struct seal_entry {
	uint8_t type;
	char name[NAME_MAX + 1];
	uint64_t size;
};

/* Why a sealed file cannot hold this name, or NULL. */
const char *seal_name_problem(const char *name);

int seal_entry_write(struct seal_stream *stream, const struct seal_entry *entry,
		     struct error *error);
int seal_entry_read(struct seal_stream *stream, struct seal_entry *ret, struct error *error);

/* As seal_stream_read(), where the stream must not end. */
int seal_entry_data(struct seal_stream *stream, uint64_t max, struct bytes *ret,
		    struct error *error);
