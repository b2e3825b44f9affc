/* Input that is small, or cheap to make, and would be costly to parse. */
#include <zstd.h>

#include "code/demangle.h"
#include "code_support.h"

#define FATBIN_HEADER 16
#define FATBIN_BODY_SIZE 8
#define ENTRY_HEADER 64
#define ENTRY_EXPANDED_SIZE 56
#define PTX_HEADER ".version 8.0 .target sm_90 "

static struct sample sample;
static char text[DEMANGLE_TEXT];

static void refuses_declared_sizes_past_the_limits(void **state)
{
	(void)state;
	sample_read(&sample, "zstd.fatbin");
	poke(sample.bytes + FATBIN_HEADER + ENTRY_EXPANDED_SIZE, CODE_ENTRY_MAX + 1, 8);
	expect_refused(sample.bytes, sample.size, -EFBIG, "entry 1: too large");
	poke(sample.bytes + FATBIN_BODY_SIZE, UINT64_MAX - 8, 8);
	expect_refused(sample.bytes, sample.size, -EFBIG, "limit of 512 MiB");

	sample_read(&sample, "zstd.bundle");
	poke(sample.bytes + 12, CODE_IMAGE_MAX + 1, 4);
	expect_refused(sample.bytes, sample.size, -EFBIG, "expanded size");
}

static void refuses_a_false_expanded_size(void **state)
{
	(void)state;
	static const char *const files[] = { "lz4.fatbin", "zstd.fatbin" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		for (uint64_t size = 0; size < 1 << 20; size = size * 64 + 1) {
			sample_read(&sample, files[i]);
			poke(sample.bytes + FATBIN_HEADER + ENTRY_EXPANDED_SIZE, size, 8);
			expect_refused(sample.bytes, sample.size, -EBADMSG, "it declares");
		}
}

static void stops_a_bomb_of_many_entries(void **state)
{
	(void)state;
	const size_t expanded = 16 << 20, count = CODE_WORK_MAX / expanded + 1;
	cleanup_free char *ptx = calloc(1, expanded);
	uint8_t entry[1024] = { 1 };
	const size_t size = FATBIN_HEADER + count * sizeof(entry);
	cleanup_free uint8_t *fatbin = malloc(size);

	memcpy(ptx, PTX_HEADER, sizeof(PTX_HEADER));
	poke(entry + 4, ENTRY_HEADER, 4);
	poke(entry + 8, sizeof(entry) - ENTRY_HEADER, 8);
	poke(entry + 16,
	     ZSTD_compress(entry + ENTRY_HEADER, sizeof(entry) - ENTRY_HEADER, ptx, expanded, 1),
	     4);
	poke(entry + 40, 0x8000, 8);
	poke(entry + ENTRY_EXPANDED_SIZE, expanded, 8);
	poke(fatbin, 0x00100001ba55ed50, 8);
	poke(fatbin + FATBIN_BODY_SIZE, size - FATBIN_HEADER, 8);
	for (size_t i = 0; i < count; i++)
		memcpy(fatbin + FATBIN_HEADER + i * sizeof(entry), entry, sizeof(entry));
	expect_refused(fatbin, size, -EFBIG, "entry 129: too large: the sum");
}

static void bounds_the_result(void **state)
{
	(void)state;
	cleanup_free char *ptx = NULL;
	size_t size;
	FILE *stream = open_memstream(&ptx, &size);

	fputs(PTX_HEADER, stream);
	for (int i = 0; i < 50000; i++)
		fprintf(stream, ".entry _Z100k%099dv(){}", i);
	fclose(stream);
	cleanup_json json_t *image = image_of(ptx, size);

	assert_true(json_is_true(json_object_get(image, "kernels_truncated")));
	assert_in_range(json_dumpb(image, NULL, 0, JSON_COMPACT), CODE_RESULT_MAX * 9 / 10,
			CODE_RESULT_MAX);
}

static void escapes_names(void **state)
{
	(void)state;
	sample_read(&sample, "sample.cubin");
	for (uint8_t *at; (at = memmem(sample.bytes, sample.size, "scale", 5));)
		poke(at, 0xff5c1b, 3);
	cleanup_json json_t *image = image_of(sample.bytes, sample.size);

	expect_list(image, "kernels", VADD " \\x1b\\\\\\xffle");
}

/* A<T, T> where T is the type before it, 34 times over, all inside one more A. */
static void write_doubling(char *name, const char *prefix)
{
	name += sprintf(name, "%s1AI1BIiiE", prefix);
	for (const char *id = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *id; id++)
		name += sprintf(name, "S0_IS%c_S%c_E", *id, *id);
	sprintf(name, "E");
}

static void bounds_the_demangler(void **state)
{
	(void)state;
	char name[1 << 14];

	write_doubling(name, "_Z1f");
	assert_int_equal(demangle(name, text), -E2BIG);
	/* The search for a parameter pack walks the same tree, and prints nothing. */
	write_doubling(name, "_Z1fDp");
	assert_int_equal(demangle(name, text), -ETIME);

	for (size_t depth = 1000; depth < sizeof(name) - 8; depth += 1000) {
		memset(stpcpy(name, "_Z1f"), 'P', depth);
		memcpy(name + 4 + depth, "i", 2);
		assert_int_equal(demangle(name, text) == 0, depth == 1000);
	}

	snprintf(name, sizeof(name), "_Z2000k%01999dv", 0);
	assert_int_equal(demangle(name, text), 0);
	assert_int_equal(strlen(text), 2002);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(refuses_declared_sizes_past_the_limits),
		cmocka_unit_test(refuses_a_false_expanded_size),
		cmocka_unit_test(stops_a_bomb_of_many_entries),
		cmocka_unit_test(bounds_the_result),
		cmocka_unit_test(escapes_names),
		cmocka_unit_test(bounds_the_demangler),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
