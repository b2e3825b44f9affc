/* Decompression to a size that was declared, and bounded, beforehand. */
#pragma once

#include "code/source.h"

enum expand_method {
	EXPAND_LZ4, /* a raw block, which must fill the input */
	EXPAND_ZLIB,
	EXPAND_ZSTD,
};

/*
 * The input is in memory and must give exactly size bytes, which the caller frees. Returns how
 * much of the input that took.
 */
ssize_t expand(enum expand_method method, const struct source *input, size_t size, uint8_t **ret,
	       struct error *error);
