/* Fixtures as buffers that a test can damage, and descriptors that hold them. */
#pragma once

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include <cmocka.h>

#include "code/code.h"

#define VADD "_Z4vaddPKfS0_Pf"

struct sample {
	uint8_t bytes[1 << 15];
	size_t size;
};

static inline void sample_read(struct sample *sample, const char *name)
{
	char path[256];

	snprintf(path, sizeof(path), "tests/code/%s", name);
	cleanup_close int fd = open(path, O_RDONLY);
	ssize_t got = read(fd, sample->bytes, sizeof(sample->bytes));

	assert_in_range(got, 1, sizeof(sample->bytes) - 1);
	sample->size = got;
}

/* Writes a little-endian field. */
static inline void poke(void *at, uint64_t value, size_t size)
{
	memcpy(at, &value, size);
}

static inline int fd_holding(const void *bytes, size_t size)
{
	int fd = memfd_create("image", 0);

	assert_int_equal(write(fd, bytes, size), size);
	return fd;
}

static inline json_t *image_of(const void *bytes, size_t size)
{
	cleanup_close int fd = fd_holding(bytes, size);
	json_t *image = NULL;
	struct error error;

	if (code_read_image(fd, 0, &image, &error) < 0)
		fail_msg("%s", error.text);
	return image;
}

static inline void expect_refused(const void *bytes, size_t size, int code, const char *cause)
{
	cleanup_close int fd = fd_holding(bytes, size);
	json_t *image = NULL;
	struct error error;

	assert_int_equal(code_read_image(fd, 0, &image, &error), code);
	assert_null(image);
	if (!strstr(error.text, cause))
		fail_msg("\"%s\" lacks \"%s\"", error.text, cause);
}

/* Compares the architectures, or the kernels' names, joined by spaces. */
static inline void expect_list(const json_t *image, const char *key, const char *expected)
{
	char text[1024] = "";
	size_t i, len = 0;
	json_t *item;

	json_array_foreach(json_object_get(image, key), i, item)
		len += snprintf(text + len, sizeof(text) - len, "%s%s", i ? " " : "",
				json_string_value(item) ?: json_text_at(item, "name"));
	assert_string_equal(text, expected);
}
