/* Masking keeps every argument, and no arguments before a secret can expose it. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "event/mask.h"

#define SECRET "fake\1secret"

static size_t count_separators(const char *args, size_t len)
{
	size_t count = 0;

	for (size_t i = 0; i < len; i++)
		count += !args[i];
	return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char planted[] = "\0--token\0" SECRET;
	const char *input = (const char *)data;
	char args[MASK_INPUT_MAX], out[MASK_OUTPUT_MAX];
	size_t len = mask_args(input, size, size % 2, out);

	if (size + sizeof(planted) > sizeof(args))
		return 0;
	if (count_separators(out, len) != count_separators(input, size))
		abort();

	memcpy(mempcpy(args, input, size), planted, sizeof(planted));
	len = mask_args(args, size + sizeof(planted), false, out);
	if (memcmp(out + len - sizeof("\0" MASK), "\0" MASK, sizeof("\0" MASK)) != 0)
		abort();
	return 0;
}
