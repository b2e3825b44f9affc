#include "code/expand.h"

#include <lz4.h>
#include <zlib.h>
#include <zstd.h>

#include "base/cleanup.h"

/* Each returns the input that it used, or 0 if it did not fill the output exactly. */

static size_t expand_lz4(const struct source *input, uint8_t *to, size_t size)
{
	int got = LZ4_decompress_safe((const char *)input->bytes, (char *)to, input->size, size);

	return got == (int)size ? input->size : 0;
}

static size_t expand_zlib(const struct source *input, uint8_t *to, size_t size)
{
	uLong used = input->size, got = size;

	return uncompress2(to, &got, input->bytes, &used) == Z_OK && got == size ? used : 0;
}

/* In one call the output serves as the window, so a frame cannot ask for more memory. */
static size_t expand_zstd(const struct source *input, uint8_t *to, size_t size)
{
	size_t used = ZSTD_findFrameCompressedSize(input->bytes, input->size);

	if (ZSTD_isError(used))
		return 0;
	return ZSTD_decompress(to, size, input->bytes, used) == size ? used : 0;
}

static const struct {
	const char *name;
	size_t (*run)(const struct source *input, uint8_t *to, size_t size);
} methods[] = {
	[EXPAND_LZ4] = { "LZ4", expand_lz4 },
	[EXPAND_ZLIB] = { "zlib", expand_zlib },
	[EXPAND_ZSTD] = { "zstd", expand_zstd },
};

ssize_t expand(enum expand_method method, const struct source *input, size_t size, uint8_t **ret,
	       struct error *error)
{
	cleanup_free uint8_t *output = malloc(size ?: 1);
	size_t used;

	if (!output)
		return error_set(error, -ENOMEM, "%m");
	used = methods[method].run(input, output, size);
	if (used == 0)
		return error_set(error, -EBADMSG,
				 "the %s data is cut or damaged, or not the %zu bytes it declares",
				 methods[method].name, size);
	*ret = TAKE_PTR(output);
	return used;
}
