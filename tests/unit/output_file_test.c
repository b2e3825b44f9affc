#include "output_support.h"

#include "output/file.h"

static struct output_file file;

static void start(uint64_t max_size, unsigned int keep)
{
	struct error error;

	assert_int_equal(output_file_open(&file, NULL, "log", &error), 0);
	file.max_size = max_size;
	file.keep = keep;
}

static void put(int number, int len)
{
	char line[1024];

	snprintf(line, sizeof(line), "%0*d\n", len - 1, number);
	assert_int_equal(output_file_write(&file, line, len), 0);
}

static void rotation_loses_and_splits_nothing(void **state)
{
	char path[16], line[1024];
	int next = 0;

	(void)state;
	start(4096, 100);
	for (int i = 0; i < 1000; i++) {
		put(i, 8 + (int)roll(500));
		if (roll(20) == 0)
			output_file_follow(&file);
		if (roll(50) == 0) {
			output_file_close(&file);
			start(4096, 100);
		}
	}
	output_file_close(&file);

	for (int age = 100; age >= 0; age--) {
		snprintf(path, sizeof(path), age ? "log.%d" : "log", age);
		cleanup_fclose FILE *in = fopen(path, "r");

		assert_true(size_of(path) <= 4096);
		while (in && fgets(line, sizeof(line), in)) {
			assert_int_equal(strtol(line, NULL, 10), next++);
			assert_non_null(strchr(line, '\n'));
		}
	}
	assert_int_equal(next, 1000);
}

static void keeps_only_as_many_as_asked(void **state)
{
	struct stat status;

	(void)state;
	start(100, 2);
	for (int i = 0; i < 10; i++)
		put(i, 200 + i); /* each is longer than the limit, and still whole */
	assert_int_equal(size_of("log"), 209);
	assert_int_equal(size_of("log.2"), 207);
	assert_int_equal(size_of("log.3"), -1);
	assert_int_equal(stat("log", &status), 0);
	assert_int_equal(status.st_mode & 0777, 0600);
	output_file_close(&file);
}

static void follows_another_programs_rotation(void **state)
{
	(void)state;
	start(100, 2);
	put(0, 60);
	assert_int_equal(truncate("log", 0), 0);
	put(1, 60);
	assert_int_equal(rename("log", "old"), 0);
	put(2, 61);
	assert_int_equal(size_of("old"), 60);
	assert_int_equal(size_of("log"), 61);
	assert_int_equal(size_of("log.1"), -1);

	assert_int_equal(unlink("log"), 0);
	output_file_follow(&file);
	put(3, 10);
	assert_int_equal(size_of("log"), 10);
	output_file_close(&file);
}

static void leaves_a_link_alone(void **state)
{
	(void)state;
	assert_int_equal(symlink("target", "log"), 0);
	start(100, 2);
	for (int i = 0; i < 5; i++)
		put(i, 60);
	assert_int_equal(size_of("target"), 300);
	assert_int_equal(size_of("log.1"), -1);
	output_file_close(&file);
}

static void keeps_writing_while_it_cannot_rotate(void **state)
{
	(void)state;
	assert_int_equal(mkdir("log.1", 0700), 0);
	start(100, 1);
	for (int i = 0; i < 5; i++)
		put(i, 60);
	assert_int_equal(size_of("log"), 300);
	assert_int_equal(file.rotation_error, -EISDIR);

	assert_int_equal(rmdir("log.1"), 0);
	output_file_follow(&file);
	put(5, 60);
	assert_int_equal(size_of("log"), 60);
	assert_int_equal(file.rotation_error, 0);
	output_file_close(&file);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(rotation_loses_and_splits_nothing),
		scratch_test(keeps_only_as_many_as_asked),
		scratch_test(follows_another_programs_rotation),
		scratch_test(leaves_a_link_alone),
		scratch_test(keeps_writing_while_it_cannot_rotate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
