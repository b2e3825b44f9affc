/* A stream of bytes as AES-256-GCM chunks. The last chunk, and only that, is not full. */
#pragma once

#include "attest/seal/header.h"

struct seal_stream;

/* Writes the header first. */
int seal_stream_create(int fd, struct seal_header *header, const uint8_t key[static SEAL_KEY_SIZE],
		       struct seal_stream **ret, struct error *error);

/* Where the next bytes go; never empty. seal_stream_commit() says how many were put there. */
uint8_t *seal_stream_space(struct seal_stream *stream, size_t *ret_len);
int seal_stream_commit(struct seal_stream *stream, size_t len, struct error *error);
int seal_stream_write(struct seal_stream *stream, const void *data, size_t len,
		      struct error *error);
int seal_stream_finish(struct seal_stream *stream, struct error *error);

/* After seal_header_read() on this descriptor. */
int seal_stream_open(int fd, const struct seal_header *header,
		     const uint8_t key[static SEAL_KEY_SIZE], struct seal_stream **ret,
		     struct error *error);

/*
 * Up to max bytes of a chunk that has verified, valid until the next call. None: the last chunk has
 * verified, and nothing follows it.
 */
int seal_stream_read(struct seal_stream *stream, uint64_t max, struct bytes *ret,
		     struct error *error);

void seal_stream_free(struct seal_stream *stream);
DEFINE_CLEANUP(struct seal_stream *, seal_stream_free)
#define cleanup_seal_stream CLEANUP(seal_stream_freep)
