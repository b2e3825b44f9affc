/* A folder and an event loop for each test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <event2/event.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"

#define UNUSED __attribute__((unused))

static char folder[64];
static struct event_base *loop;
static char *texts[4096];
static size_t text_count;

/* Lasts until the test ends. */
__attribute__((format(printf, 1, 2))) static inline char *text_of(const char *format, ...)
{
	va_list args;

	assert_true(text_count < ARRAY_SIZE(texts));
	va_start(args, format);
	assert_true(vasprintf(&texts[text_count], format, args) >= 0);
	va_end(args);
	return texts[text_count++];
}

/* Makes the folders on the way, and renames the file into place. Returns its path. */
static inline const char *file_put(const char *name, const char *text)
{
	char *path = text_of("%s/%s", folder, name), *temporary = text_of("%s/new", folder);
	FILE *file = fopen(temporary, "w");

	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	fputs(text, file);
	fclose(file);
	assert_int_equal(rename(temporary, path), 0);
	return path;
}

#define assert_contains(text, part)                                            \
	do {                                                                   \
		const char *text_ = (text) ?: "(null)";                        \
		if (!strstr(text_, part))                                      \
			fail_msg("\"%s\" is not in \"%.1000s\"", part, text_); \
	} while (0)

static inline void on_wake(int fd UNUSED, short what UNUSED, void *context UNUSED)
{
}

/* One round of I/O, so that a test sees every state however slow the machine is. */
static inline void loop_turn(int64_t deadline)
{
	struct event *wake = evtimer_new(loop, on_wake, NULL);

	event_add(wake, &(struct timeval){ .tv_sec = 1 });
	event_base_loop(loop, EVLOOP_ONCE);
	event_free(wake);
	assert_true(clock_ns(CLOCK_MONOTONIC) < deadline);
}

#define RUN_UNTIL(condition)                                     \
	for (int64_t limit_ = deadline_after(60); !(condition);) \
	loop_turn(limit_)

static inline uint32_t random_below(uint64_t *seed, uint32_t bound)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (*seed >> 33) % bound;
}

static inline int folder_setup(void **state UNUSED)
{
	snprintf(folder, sizeof(folder), "/tmp/gpuguard-test.XXXXXX");
	loop = event_base_new();
	return mkdtemp(folder) && loop ? 0 : -1;
}

static inline int entry_remove(const char *path, const struct stat *status UNUSED, int kind UNUSED,
			       struct FTW *walk UNUSED)
{
	return remove(path);
}

static inline int folder_teardown(void **state UNUSED)
{
	event_base_loop(loop, EVLOOP_NONBLOCK); /* libevent frees streams from its loop */
	event_base_free(loop);
	while (text_count)
		free(texts[--text_count]);
	return nftw(folder, entry_remove, 16, FTW_DEPTH | FTW_PHYS);
}
