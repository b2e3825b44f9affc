#include "kube/decode.h"

#include <ctype.h>
#include <string.h>

#define ESCAPE_LEN 6

static const char replacement[ESCAPE_LEN] = { '\\', 'u', 'f', 'f', 'f', 'd' };

/* The value of the \uXXXX here, or -1. */
static long escape_value(const char *at, const char *end)
{
	char digits[5] = {};

	if (end - at < ESCAPE_LEN || at[0] != '\\' || at[1] != 'u')
		return -1;
	for (int i = 0; i < 4; i++)
		if (!isxdigit((unsigned char)(digits[i] = at[2 + i])))
			return -1;
	return strtol(digits, NULL, 16);
}

/* Takes the opening quote. Returns the place after the closing one. */
static char *string_mend(char *at, char *end)
{
	for (at++; at < end && *at != '"';) {
		long value = escape_value(at, end);

		if (value >> 10 == 0xd800 >> 10 &&
		    escape_value(at + ESCAPE_LEN, end) >> 10 == 0xdc00 >> 10)
			at += ESCAPE_LEN;
		else if (value == 0 || (value >= 0xd800 && value <= 0xdfff))
			memcpy(at, replacement, ESCAPE_LEN);
		at += *at == '\\' && at + 1 < end ? 2 : 1;
	}
	return at + (at < end);
}

json_t *kube_decode(const char *bytes, size_t len)
{
	cleanup_free char *text = malloc(len + 1);
	long depth = 0;

	if (!text)
		return NULL;
	memcpy(text, bytes, len);
	for (char *at = text, *end = text + len, *next; at < end; at = next) {
		next = *at == '"' ? string_mend(at, end) : at + 1;
		depth -= *at == '}' || *at == ']';

		bool too_deep = depth >= KUBE_DEPTH_MAX;

		depth += *at == '{' || *at == '[';
		if (too_deep)
			memset(at, ' ', next - at);
	}
	return json_loadb(text, len, 0, NULL);
}
