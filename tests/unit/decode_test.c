/* The decoders that the kernel programs run. Offsets are those of the vendors' headers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "gpu/decode.h"

#define MIB (1ULL << 20)
#define RM(escape, size) _IOC(_IOC_READ | _IOC_WRITE, 'F', escape, size)

static struct request decode(enum gpu_kind kind, uint32_t word, const union request_outer *outer,
			     uint32_t version)
{
	struct request request;

	request_decode(&request, kind, word, outer, version, 0x1000, false);
	return request;
}

static void reads_versions(void **state)
{
	(void)state;
	assert_int_equal(nvidia_version("535.261.03"), 535261);
	assert_int_equal(nvidia_version("550.54.14"), 550054);
	assert_int_equal(nvidia_version("565.77\0"), 565077);
	assert_true(nvidia_version_is_known(nvidia_version("595.45.04")));
	assert_false(nvidia_version_is_known(nvidia_version("610.43.02")));
	assert_false(nvidia_version_is_known(nvidia_version("525.147.05")));
	assert_false(nvidia_version_is_known(nvidia_version("1005.1.1")));
	assert_false(nvidia_version_is_known(nvidia_version((char[8]){})));
}

static void layouts_follow_the_version(void **state)
{
	union request_outer heap = { .words = { [2] = 2, [88 / 4] = 4096, [144 / 4] = 1 << 24 } };

	(void)state;
	assert_int_equal(decode(GPU_KIND_UVM, 33, &heap, 550040).nested, 0x1000 + 1176);
	assert_int_equal(decode(GPU_KIND_UVM, 33, &heap, 550054).nested, 0x1000 + 9240);
	assert_int_equal(decode(GPU_KIND_ESCAPE, RM(0x4a, 184), &heap, 590048).memory,
			 MEMORY_PINNED);
	assert_int_equal(decode(GPU_KIND_ESCAPE, RM(0x4a, 184), &heap, 595045).memory,
			 MEMORY_DEVICE);
}

static void sizes_round_up_to_the_page_asked_for(void **state)
{
	static const struct {
		uint64_t size, attr, attr2, reserved;
	} cases[] = {
		{ 1, 0, 0, 4096 },
		{ 2 * MIB + 1, 0, 0, 4 * MIB },
		{ 2 * MIB + 1, 1 << 23, 0, 2 * MIB + 4096 },
		{ 1, 3 << 23, 0, 2 * MIB },
		{ 1, 3 << 23, 2 << 20, 512 * MIB },
		{ UINT64_MAX, 0, 0, REQUEST_SIZE_MAX },
	};

	(void)state;
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		union request_outer heap = {
			.words = { [2] = 2, [56 / 4] = cases[i].attr, [144 / 4] = cases[i].attr2 }
		};

		QUAD(&heap, 88) = cases[i].size;
		assert_int_equal(decode(GPU_KIND_ESCAPE, RM(0x4a, 184), &heap, 535261).size,
				 cases[i].reserved);
	}
}

static void serialised_or_short_arguments_are_not_guessed_at(void **state)
{
	const union request_outer alloc = { .words = { [3] = 0x40, [4] = 1, [36 / 4] = 1 } };
	const union request_outer control = { .words = { [2] = 0x3d06, 4 } };

	(void)state;
	assert_true(decode(GPU_KIND_ESCAPE, RM(0x2b, 48), &alloc, 535261).undecodable);
	assert_true(decode(GPU_KIND_ESCAPE, RM(0x2a, 32), &control, 535261).undecodable);
	assert_true(
		decode(GPU_KIND_ESCAPE, RM(0x2a, 8), &(union request_outer){}, 535261).undecodable);
}

static void reads_only_what_the_driver_reads(void **state)
{
	(void)state;
	assert_int_equal(request_outer_size(GPU_KIND_KFD, _IOC(0, 'Z', KFD_ALLOC, 12)), 12);
	assert_int_equal(request_outer_size(GPU_KIND_DRM, _IOC(_IOC_READ, 'd', DRM_GEM_CREATE, 32)),
			 0);
	assert_int_equal(request_outer_size(GPU_KIND_ESCAPE, RM(0xc8, 4608)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_versions),
		cmocka_unit_test(layouts_follow_the_version),
		cmocka_unit_test(sizes_round_up_to_the_page_asked_for),
		cmocka_unit_test(serialised_or_short_arguments_are_not_guessed_at),
		cmocka_unit_test(reads_only_what_the_driver_reads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
