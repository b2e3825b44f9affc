/* Cleanup attributes and explicit transfer of ownership. */
#pragma once

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines NAMEp(), for CLEANUP(), from a destructor NAME(). */
#define DEFINE_CLEANUP(type, name)                      \
	static inline void name##p(__typeof__(type) *p) \
	{                                               \
		if (*p)                                 \
			name(*p);                       \
	}

#define TAKE_PTR(variable)                                \
	({                                                \
		__typeof__(variable) taken_ = (variable); \
		(variable) = NULL;                        \
		taken_;                                   \
	})

#define TAKE_FD(variable)                \
	({                               \
		int taken_ = (variable); \
		(variable) = -EBADF;     \
		taken_;                  \
	})

static inline void freep(void *p)
{
	free(*(void **)p);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

DEFINE_CLEANUP(FILE *, fclose)
DEFINE_CLEANUP(DIR *, closedir)

#define cleanup_free CLEANUP(freep)
#define cleanup_close CLEANUP(closep)
#define cleanup_fclose CLEANUP(fclosep)
#define cleanup_closedir CLEANUP(closedirp)
