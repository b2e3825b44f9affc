/* Any bytes give either a result that keeps the promises in code.h, or a safe message. */
#pragma once

#include <assert.h>
#include <string.h>

#include "code/format.h"

static inline void check_text(const char *text)
{
	assert(*text);
	for (; *text; text++)
		assert((unsigned char)*text >= 0x20 && *text != 0x7f);
}

static inline void check_image(const json_t *image, size_t size)
{
	json_t *kernel;
	size_t i;

	assert(json_integer_value(json_object_get(image, "size")) > 0);
	assert(json_integer_value(json_object_get(image, "size")) <= (json_int_t)size);
	assert(strlen(json_text_at(image, "sha256")) == CODE_HASH_TEXT - 1);
	assert(json_dumpb(image, NULL, 0, JSON_COMPACT) <= CODE_RESULT_MAX);
	json_array_foreach(json_object_get(image, "kernels"), i, kernel)
		check_text(json_text_at(kernel, "name"));
}

/* Returns -1 for another format's input, which keeps it out of this target's corpus. */
static inline int check_format(const struct format *format, const uint8_t *data, size_t size)
{
	struct source source = source_of_bytes(data, size);
	cleanup_json json_t *image = NULL;
	struct error error = {};

	if (!format->matches(data, size < FORMAT_HEAD_SIZE ? size : FORMAT_HEAD_SIZE))
		return -1;
	if (image_read(&source, &image, &error) < 0)
		check_text(error.text);
	else
		check_image(image, size);
	return 0;
}
