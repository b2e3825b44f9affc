/* A range of bytes, behind a descriptor or in memory. Every read of the input is checked here. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "headers are read as structs");

struct source {
	const uint8_t *bytes; /* NULL to read the descriptor */
	int fd;
	uint64_t start;
	uint64_t size; /* a descriptor may end sooner */
};

struct source source_of_fd(int fd, uint64_t start, uint64_t size);
struct source source_of_bytes(const void *bytes, uint64_t size);

/* Narrows the range, or fails if it does not hold that part. */
int source_slice(const struct source *source, uint64_t offset, uint64_t size, struct source *ret,
		 struct error *error);

/* Returns the number of bytes read: fewer than size where the file or the mapping ends. */
ssize_t source_read_some(const struct source *source, uint64_t offset, void *to, size_t size,
			 struct error *error);

int source_read(const struct source *source, uint64_t offset, void *to, size_t size,
		struct error *error);

/* An aligned copy with a NUL after it, for the caller to free. The caller bounds the size. */
int source_load(const struct source *source, uint64_t offset, size_t size, void *ret,
		struct error *error);

/* Fails with -EFBIG if the size of what is named is past the limit. */
int source_check_size(const char *what, uint64_t size, uint64_t limit, struct error *error);

/* The end of a range, or UINT64_MAX if the sum would wrap. */
static inline uint64_t source_end(uint64_t offset, uint64_t size)
{
	return size > UINT64_MAX - offset ? UINT64_MAX : offset + size;
}
