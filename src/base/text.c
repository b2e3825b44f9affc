#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ESCAPE_SIZE (sizeof("\\xNN") - 1)

/* Whether a character beyond ASCII can move the cursor, break a line or reorder the text. */
static bool is_active(uint32_t code)
{
	return code <= 0x9f ||                       /* C1 controls */
	       code == 0x061c ||                     /* Arabic letter mark */
	       code == 0x200e || code == 0x200f ||   /* left-to-right and right-to-left marks */
	       (code >= 0x2028 && code <= 0x202e) || /* separators, embeddings and overrides */
	       (code >= 0x2066 && code <= 0x2069);   /* isolates */
}

/* The length of the harmless multibyte character at bytes, or 0 if there is none. */
static size_t multibyte_length(const unsigned char *bytes, size_t len)
{
	static const uint32_t least[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };

	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;

	size_t size = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	if (size > len)
		return 0;

	uint32_t code = bytes[0] & (0x7fU >> size);
	for (size_t i = 1; i < size; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}

	bool valid = code >= least[size] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
	return valid && !is_active(code) ? size : 0;
}

static char *escape(const char *text, size_t len, bool double_backslash)
{
	static const char hex[] = "0123456789abcdef";
	const unsigned char *bytes = (const unsigned char *)text;

	if (len > (SIZE_MAX - 1) / ESCAPE_SIZE)
		return NULL;
	char *result = malloc(len * ESCAPE_SIZE + 1);
	if (!result)
		return NULL;

	char *out = result;
	for (size_t i = 0; i < len;) {
		unsigned char byte = bytes[i];

		if (byte >= ' ' && byte <= '~') {
			if (byte == '\\' && double_backslash)
				*out++ = '\\';
			*out++ = text[i++];
			continue;
		}

		size_t size = multibyte_length(bytes + i, len - i);
		if (size > 0) {
			out = mempcpy(out, bytes + i, size);
			i += size;
			continue;
		}

		*out++ = '\\';
		*out++ = 'x';
		*out++ = hex[byte >> 4];
		*out++ = hex[byte & 0xf];
		i++;
	}
	*out = '\0';
	return result;
}

char *text_escape(const char *bytes, size_t len)
{
	return escape(bytes, len, true);
}

char *text_neutralise(const char *bytes, size_t len)
{
	return escape(bytes, len, false);
}

char *text_hex(const void *bytes, size_t len, char *text)
{
	*text = '\0';
	for (size_t i = 0; i < len; i++)
		snprintf(text + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
	return text;
}
