/* Each format from a file and from memory; whole, cut and damaged. */
#include <elf.h>
#include <zlib.h>

#include "code_support.h"
#include "text_check.h"

static const struct fixture {
	const char *file, *format, *architectures, *kernels;
} fixtures[] = {
	{ "sample.fatbin", "fatbin", "sm_90 compute_90", VADD " scale" },
	{ "lz4.fatbin", "fatbin", "sm_90 compute_90", VADD " scale" },
	{ "zstd.fatbin", "fatbin", "sm_90a sm_100f compute_90", VADD " scale" },
	{ "lto.fatbin", "fatbin", "lto_90", "" },
	{ "sample.cubin", "cubin", "sm_90", VADD " scale" },
	{ "sm_90a.cubin", "cubin", "sm_90a", VADD " scale" },
	{ "sample.ptx", "ptx", "compute_90", "scale " VADD },
	{ "sample.hsaco", "amdgpu", "gfx942", "scale " VADD },
	{ "sample.bundle", "bundle", "gfx90a gfx942", "scale " VADD },
	{ "zstd.bundle", "bundle", "gfx90a gfx942", "scale " VADD },
};

static struct sample sample;

static void describes_each_format(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
		sample_read(&sample, fixtures[i].file);
		cleanup_json json_t *image = image_of(sample.bytes, sample.size);

		assert_string_equal(json_text_at(image, "format"), fixtures[i].format);
		assert_int_equal(json_integer_value(json_object_get(image, "size")), sample.size);
		expect_list(image, "architectures", fixtures[i].architectures);
		expect_list(image, "kernels", fixtures[i].kernels);
		assert_int_equal(!!json_object_get(image, "opaque"), !*fixtures[i].kernels);
		assert_null(json_object_get(image, "kernels_truncated"));
	}
}

static void demangles_only_what_differs(void **state)
{
	(void)state;
	sample_read(&sample, "sample.cubin");
	cleanup_json json_t *image = image_of(sample.bytes, sample.size);
	json_t *kernels = json_object_get(image, "kernels");

	assert_string_equal(json_text_at(json_array_get(kernels, 0), "demangled"),
			    "vadd(float const*, float const*, float*)");
	assert_null(json_object_get(json_array_get(kernels, 1), "demangled"));
}

static void ignores_what_follows(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
		sample_read(&sample, fixtures[i].file);
		memcpy(sample.bytes + sample.size, "\0.entry x(){", 13);
		cleanup_json json_t *alone = image_of(sample.bytes, sample.size);
		cleanup_json json_t *followed = image_of(sample.bytes, sample.size + 13);

		assert_true(json_equal(alone, followed));
	}
}

static void reads_memory_up_to_the_end_of_its_mapping(void **state)
{
	(void)state;
	const size_t span = 1 << 16;
	uint8_t *map =
		mmap(NULL, 2 * span, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	cleanup_close int memory = open("/proc/self/mem", O_RDONLY);
	struct error error;
	json_t *none = NULL;

	/* Pages past the end of a file cannot be read either, and nothing else can land there. */
	cleanup_close int empty = fd_holding("", 0);
	assert_ptr_equal(mmap(map + span, span, PROT_READ, MAP_SHARED | MAP_FIXED, empty, 0),
			 map + span);
	for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
		sample_read(&sample, fixtures[i].file);
		void *start = memcpy(map + span - sample.size, sample.bytes, sample.size);
		cleanup_json json_t *from_file = image_of(sample.bytes, sample.size);
		cleanup_json json_t *from_memory = NULL;

		assert_int_equal(code_read_image(memory, (uintptr_t)start, &from_memory, &error),
				 0);
		assert_true(json_equal(from_file, from_memory));
	}
	assert_int_equal(code_read_image(memory, 0, &none, &error), -ENODATA);
	assert_int_equal(code_read_image(memory, UINT64_MAX, &none, &error), -ENODATA);
	munmap(map, 2 * span);
}

/* PTX states no length, so a cut between two statements leaves a smaller, valid module. */
static bool cuts_a_statement(size_t size)
{
	const char *text = (const char *)sample.bytes;
	const char *entry = memmem(text, sample.size, ".visible .entry", 15);
	const char *end = memmem(entry, text + sample.size - entry, "\n}", 2) + 2;

	return text + size > entry && text + size < end;
}

static void every_truncation_fails(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
		bool text = strcmp(fixtures[i].format, "ptx") == 0;

		sample_read(&sample, fixtures[i].file);
		cleanup_close int fd = fd_holding(sample.bytes, sample.size);

		for (size_t size = sample.size; size-- > 0;) {
			cleanup_json json_t *image = NULL;
			struct error error;

			assert_int_equal(ftruncate(fd, size), 0);
			int r = code_read_image(fd, 0, &image, &error);

			if (!text || cuts_a_statement(size))
				assert_true(r == -ENODATA || (r == -ENOEXEC && size < 24));
			assert_int_equal(r < 0, !image);
		}
	}
}

static void damage_gives_an_error_or_another_hash(void **state)
{
	(void)state;
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(fixtures); i++) {
		sample_read(&sample, fixtures[i].file);
		cleanup_json json_t *original = image_of(sample.bytes, sample.size);

		for (int round = 0; round < 500; round++) {
			size_t at = random_below(&seed, round % 2 ? sample.size : 128);
			uint8_t flip = 1 + random_below(&seed, 255);
			cleanup_json json_t *image = NULL;
			struct error error;

			sample.bytes[at] ^= flip;
			cleanup_close int fd = fd_holding(sample.bytes, sample.size);
			sample.bytes[at] ^= flip;
			if (code_read_image(fd, 0, &image, &error) < 0)
				assert_true(text_is_clean(error.text, strlen(error.text)));
			else
				assert_string_not_equal(json_text_at(image, "sha256"),
							json_text_at(original, "sha256"));
		}
	}
}

static void reads_the_older_cubin_abi(void **state)
{
	(void)state;
	sample_read(&sample, "sample.cubin");
	sample.bytes[EI_OSABI] = 0x33;
	sample.bytes[EI_ABIVERSION] = 7;
	poke(sample.bytes + offsetof(Elf64_Ehdr, e_flags), 0x500556, 4);
	cleanup_json json_t *plain = image_of(sample.bytes, sample.size);
	poke(sample.bytes + offsetof(Elf64_Ehdr, e_flags), 0x5a0d5a, 4);
	cleanup_json json_t *specific = image_of(sample.bytes, sample.size);

	expect_list(plain, "architectures", "sm_86");
	expect_list(specific, "architectures", "sm_90a");
}

static void reads_each_version_of_compressed_bundle(void **state)
{
	(void)state;
	sample_read(&sample, "sample.bundle");
	for (int version = 1; version <= 3; version++) {
		size_t width = version == 3 ? 8 : 4, header = version == 1 ? 20 : 16 + 2 * width;
		uint8_t packed[8192] = "CCOB";
		uLongf len = sizeof(packed) - header;

		assert_int_equal(compress(packed + header, &len, sample.bytes, sample.size), Z_OK);
		poke(packed + 4, version, 2);
		poke(packed + 8, header + len, width);
		poke(packed + header - 8 - width, sample.size, width);
		cleanup_json json_t *image = image_of(packed, sizeof(packed));

		assert_int_equal(json_integer_value(json_object_get(image, "size")), header + len);
		expect_list(image, "kernels", "scale " VADD);
		expect_refused(packed, header + len - 1, version == 1 ? -EBADMSG : -ENODATA, "cut");
	}
}

static void finds_exports_in_executable_segments(void **state)
{
	(void)state;
	static const char *const names[] = { "cuInit", "hipMalloc", "__hipRegisterFatBinary" };
	cleanup_json json_t *exports = NULL;
	struct error error;

	sample_read(&sample, "host.so");
	cleanup_close int fd = fd_holding(sample.bytes, sample.size);

	assert_int_equal(code_read_exports(fd, &exports, &error), 0);
	assert_int_equal(json_object_size(exports), ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const uint8_t code[] = { 0xb0, i + 1, 0xc3 };
		json_int_t offset = json_integer_value(json_object_get(exports, names[i]));

		assert_memory_equal(sample.bytes + offset, code, sizeof(code));
	}
}

static int count_image(json_t *image, void *context, struct error *error)
{
	(void)image, (void)error;
	++*(int *)context;
	return 0;
}

static void every_truncation_of_a_library_fails(void **state)
{
	(void)state;
	json_t *exports = NULL;
	struct error error;
	uint64_t ignored;
	int count = 0;

	sample_read(&sample, "host.so");
	cleanup_close int fd = fd_holding(sample.bytes, sample.size);

	assert_int_equal(code_scan_file(fd, sample.size, count_image, &count, &ignored, &error), 0);
	assert_int_equal(count, 5);
	for (size_t size = sample.size; size-- > 0;) {
		assert_int_equal(ftruncate(fd, size), 0);
		assert_true(code_scan_file(fd, size, count_image, &count, &ignored, &error) < 0);
		assert_int_equal(code_read_exports(fd, &exports, &error), -ENODATA);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(describes_each_format),
		cmocka_unit_test(demangles_only_what_differs),
		cmocka_unit_test(ignores_what_follows),
		cmocka_unit_test(reads_memory_up_to_the_end_of_its_mapping),
		cmocka_unit_test(every_truncation_fails),
		cmocka_unit_test(damage_gives_an_error_or_another_hash),
		cmocka_unit_test(reads_the_older_cubin_abi),
		cmocka_unit_test(reads_each_version_of_compressed_bundle),
		cmocka_unit_test(finds_exports_in_executable_segments),
		cmocka_unit_test(every_truncation_of_a_library_fails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
