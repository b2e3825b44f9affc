/* A scratch folder as the working directory, and a seeded generator. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static inline uint32_t roll(uint32_t below)
{
	static uint64_t seed = 6;

	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (seed >> 33) % below;
}

static inline int entry_remove(const char *path, const struct stat *status __attribute__((unused)),
			       int type __attribute__((unused)),
			       struct FTW *place __attribute__((unused)))
{
	return remove(path);
}

static inline int tree_remove(const char *path)
{
	return nftw(path, entry_remove, 8, FTW_DEPTH | FTW_PHYS);
}

static inline int scratch_enter(void **state)
{
	char *path = strdup("/tmp/gpuguard-output.XXXXXX");

	*state = path;
	return path && mkdtemp(path) ? chdir(path) : -1;
}

static inline int scratch_leave(void **state)
{
	cleanup_free char *path = *state;

	return chdir("/") ?: tree_remove(path);
}

#define scratch_test(function) \
	cmocka_unit_test_setup_teardown(function, scratch_enter, scratch_leave)

/* -1 if there is no such file. */
static inline off_t size_of(const char *path)
{
	struct stat status;

	return stat(path, &status) < 0 ? -1 : status.st_size;
}
