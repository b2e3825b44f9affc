/* What escaped text must satisfy, decided by the C library's decoder and not by ours. */
#pragma once

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

/* Valid UTF-8 with no control, line separator or bidirectional character. */
static inline bool text_is_clean(const char *text, size_t len)
{
	static const wchar_t active[] = { 0x061c, 0x200e, 0x200f, 0x2028, 0x2029,
					  0x202a, 0x202b, 0x202c, 0x202d, 0x202e,
					  0x2066, 0x2067, 0x2068, 0x2069, 0 };
	mbstate_t state = { 0 };

	if (MB_CUR_MAX == 1 && !setlocale(LC_CTYPE, "C.UTF-8"))
		abort();

	while (len > 0) {
		wchar_t c = (unsigned char)*text;
		size_t size = c < 0x80 ? 1 : mbrtowc(&c, text, len, &state);

		if (size > len || c < ' ' || (c >= 0x7f && c <= 0x9f) || c > 0x10ffff ||
		    (c > 0x7f && wcschr(active, c)))
			return false;
		text += size;
		len -= size;
	}
	return true;
}

/* xorshift64, so that a property test fails in the same way everywhere. */
static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed ^= *seed << 13;
	*seed ^= *seed >> 7;
	*seed ^= *seed << 17;
	return (uint32_t)(*seed >> 32) % bound;
}

/* Any bytes, but mostly those that make up awkward characters. */
static inline void random_bytes(uint64_t *seed, void *out, size_t len)
{
	static const unsigned char awkward[] =
		"\\\\x\"\033\177\xc2\x9b\xe2\x80\xae\xed\xa0\xf0\xf4\x90 a";
	unsigned char *bytes = out;

	for (size_t i = 0; i < len; i++)
		bytes[i] = random_below(seed, 3) ? awkward[random_below(seed, sizeof(awkward))]
						 : random_below(seed, 256);
}
