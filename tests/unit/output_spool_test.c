#include "output_support.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>

#include "output/spool.h"

#define FOLDER "state/spool"
#define FIRST FOLDER "/v1-0000000000000001"
#define HEADER_LEN 43
#define RECORD_LEN 19 /* of a line of 10 bytes */

static struct sink sink;
static struct spool *spool;
static struct spool_batch batch;

static void stop(void)
{
	spool_free(TAKE_PTR(spool));
}

static void restart(void)
{
	struct error error;

	stop();
	sink = (struct sink){ "test", .capacity = SPOOL_SIZE_MIN };
	assert_int_equal(spool_open(FOLDER, &sink, &spool, &error), 0);
}

static int put(long number, int len)
{
	static char line[32768];

	snprintf(line, sizeof(line), "%0*ld\n", len - 1, number);
	return spool_append(spool, line, len);
}

static long number_at(size_t index)
{
	return strtol(batch.lines[index].text, NULL, 10);
}

/* Empties the spool, and returns a bit for each number. */
static unsigned int take_all(void)
{
	unsigned int seen = 0;

	while (spool_peek(spool, 4, &batch) == 0 && batch.count) {
		for (size_t i = 0; i < batch.count; i++)
			seen |= 1U << number_at(i);
		spool_consume(spool);
	}
	assert_int_equal(sink.queued, 0);
	return seen;
}

static off_t folder_size(void)
{
	cleanup_closedir DIR *dir = opendir(FOLDER);
	struct stat status;
	off_t size = 0;

	for (const struct dirent *entry; dir && (entry = readdir(dir));)
		if (fstatat(dirfd(dir), entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
			size += status.st_size;
	return size;
}

static void is_a_bounded_queue_across_restarts(void **state)
{
	long written = 0, taken = 0, refused = 0;

	(void)state;
	restart();
	for (int step = 0; step < 6000; step++) {
		bool filling = step / 1000 % 2 == 0;

		if (roll(100) == 0) {
			restart();
		} else if (roll(20) < (filling ? 19 : 8)) {
			int r = put(written, 10 + (int)roll(roll(4) ? 1000 : 30000));

			assert_true(r == 0 || (r == -ENOBUFS && written > taken));
			*(r == 0 ? &written : &refused) += 1;
		} else {
			assert_int_equal(spool_peek(spool, 1 + roll(20), &batch), 0);
			assert_int_equal(batch.count == 0, taken == written);
			for (size_t i = 0; i < batch.count; i++)
				assert_int_equal(number_at(i), taken + i);
			if (batch.count && roll(3)) {
				spool_consume(spool);
				taken += (long)batch.count;
			}
		}
		assert_true(folder_size() <= SPOOL_SIZE_MIN);
		assert_int_equal(sink.dropped[DROP_CORRUPT], 0);
	}
	assert_true(refused > 0 && taken > 1000);
	stop();
}

static void fill_five(void)
{
	stop();
	tree_remove(FOLDER);
	restart();
	for (int i = 0; i < 5; i++)
		assert_int_equal(put(i, 10), 0);
}

static void a_cut_anywhere_costs_only_what_follows(void **state)
{
	(void)state;
	for (int len = 0; len <= HEADER_LEN + 5 * RECORD_LEN; len++) {
		int body = len > HEADER_LEN ? len - HEADER_LEN : 0;

		fill_five();
		assert_int_equal(truncate(FIRST, len), 0);
		restart();
		assert_int_equal(put(7, 10), 0);
		assert_int_equal(take_all(), 1U << 7 | ((1U << body / RECORD_LEN) - 1));
		assert_int_equal(sink.dropped[DROP_CORRUPT], body % RECORD_LEN != 0);
	}
	stop();
}

static void a_damaged_byte_costs_only_its_record(void **state)
{
	(void)state;
	for (int at = 0; at < HEADER_LEN + 5 * RECORD_LEN; at++) {
		bool joins = (at - HEADER_LEN) % RECORD_LEN == RECORD_LEN - 1;
		unsigned int lost =
			at < HEADER_LEN ? 0 : (joins ? 3U : 1U) << (at - HEADER_LEN) / RECORD_LEN;

		fill_five();
		cleanup_close int fd = open(FIRST, O_WRONLY);
		assert_int_equal(pwrite(fd, "#", 1, at), 1);
		restart();
		assert_int_equal(take_all(), 0x1f & ~lost);
		assert_int_equal(sink.dropped[DROP_CORRUPT], lost != 0);
	}
	stop();
}

static void a_short_write_leaves_no_trace(void **state)
{
	struct rlimit old, tight;
	int r;

	(void)state;
	fill_five();
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &old);
	tight = (struct rlimit){ size_of(FIRST) + 50, old.rlim_max };
	setrlimit(RLIMIT_FSIZE, &tight);
	r = put(5, 100);
	setrlimit(RLIMIT_FSIZE, &old);
	assert_int_equal(r, -ENOSPC);
	assert_int_equal(put(6, 10), 0);
	assert_int_equal(take_all(), 0x5f);
	assert_int_equal(sink.dropped[DROP_CORRUPT], 0);
	stop();
}

static void a_full_spool_can_still_defer(void **state)
{
	long count = 0;

	(void)state;
	restart();
	while (put(count, 30000) == 0)
		count++;
	for (long i = 0; i < 3 * count; i++) {
		assert_int_equal(spool_peek(spool, 1, &batch), 0);
		assert_int_equal(number_at(0), i % count);
		assert_int_equal(spool_defer(spool, &batch), 0);
		assert_true(folder_size() <= SPOOL_SIZE_MIN);
	}
	stop();
}

static void outlives_the_deletion_of_its_folder(void **state)
{
	(void)state;
	fill_five();
	assert_int_equal(tree_remove(FOLDER), 0);
	take_all();
	assert_int_equal(put(7, 10), 0);
	assert_int_equal(take_all(), 1U << 7);
	stop();
}

static void leaves_another_version_and_another_daemon_alone(void **state)
{
	struct spool *second;
	struct error error;

	(void)state;
	fill_five();
	assert_int_equal(spool_open(FOLDER, &sink, &second, &error), -EWOULDBLOCK);
	assert_int_equal(rename(FIRST, FOLDER "/v2-0000000000000001"), 0);
	restart();
	assert_true(spool_has_foreign(spool));
	assert_int_equal(take_all(), 0);
	assert_true(size_of(FOLDER "/v2-0000000000000001") > 0);
	stop();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(is_a_bounded_queue_across_restarts),
		scratch_test(a_cut_anywhere_costs_only_what_follows),
		scratch_test(a_damaged_byte_costs_only_its_record),
		scratch_test(a_short_write_leaves_no_trace),
		scratch_test(a_full_spool_can_still_defer),
		scratch_test(outlives_the_deletion_of_its_folder),
		scratch_test(leaves_another_version_and_another_daemon_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
