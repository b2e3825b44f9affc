/* Reading a binary structure from front to back. A read past the end fails, and so do later ones.
 */
#pragma once

#include <string.h>

#include "attest/evidence/bytes.h"

struct cursor {
	struct bytes rest;
	bool failed;
};

/* With NULL data on failure. */
static inline struct bytes cursor_take(struct cursor *cursor, size_t len)
{
	struct bytes taken = { cursor->rest.data, len };

	cursor->failed |= !taken.data || len > cursor->rest.len;
	if (cursor->failed)
		return (struct bytes){};
	cursor->rest = (struct bytes){ taken.data + len, cursor->rest.len - len };
	return taken;
}

/* Each gives 0 on failure. */
static inline uint64_t cursor_le(struct cursor *cursor, size_t size)
{
	struct bytes taken = cursor_take(cursor, size);

	return bytes_le(taken.data, taken.len);
}

static inline uint64_t cursor_be(struct cursor *cursor, size_t size)
{
	struct bytes taken = cursor_take(cursor, size);
	uint64_t value = 0;

	for (size_t i = 0; i < taken.len; i++)
		value = value << 8 | taken.data[i];
	return value;
}

static inline bool is_all_zero(const uint8_t *data, size_t len)
{
	return len == 0 || (data[0] == 0 && memcmp(data, data + 1, len - 1) == 0);
}
