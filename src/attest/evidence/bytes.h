/* Binary data, and its forms as text. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/json.h"

/* Does not own its data, unless a function says so. */
struct bytes {
	const uint8_t *data;
	size_t len;
};

/* Wipes and frees data that a function here has allocated. */
void bytes_free(struct bytes *bytes);
#define cleanup_bytes CLEANUP(bytes_free)

enum encoding {
	ENCODING_HEX,       /* lower case; either case is read */
	ENCODING_BASE64,    /* padded */
	ENCODING_BASE64URL, /* not padded */
};

/* A JSON string, or NULL if out of memory. */
json_t *bytes_encode(const void *data, size_t len, enum encoding encoding);

/* Skips white space, and takes base64 with or without padding. Allocates. -EINVAL if it is not
 * that. */
int bytes_decode(const char *text, size_t len, enum encoding encoding, struct bytes *ret);

/* A file or a pipe of at most this size. Allocates, and adds a NUL that len does not count. */
int bytes_read(const char *path, size_t size_max, struct bytes *ret, struct error *error);

/* Replaces the file as a whole, and durably. */
int bytes_write(const char *path, struct bytes bytes, unsigned int mode, struct error *error);

/* A little-endian number of up to 8 bytes. */
static inline uint64_t bytes_le(const uint8_t *at, size_t size)
{
	uint64_t value = 0;

	while (size--)
		value = value << 8 | at[size];
	return value;
}
