/*
 * `try ACTION [ARG...]` makes one attempt in the lab guest and prints "ok" or the errno's name, so
 * that a test can assert exactly how the kernel answered.
 */
#pragma once

#include <errno.h>

#define EXIT_BROKEN 2

struct try_action {
	const char *name;
	const char *usage;
	int arguments; /* at least this many */
	int (*run)(char **args);
	struct try_action *next;
};

void action_register(struct try_action *action);

/* Defines an action. Its body gets the arguments, NULL-terminated, and returns 0 or -errno. */
#define ACTION(id, count, usage_text)                                                      \
	static int id##_run(char **args);                                                  \
	__attribute__((constructor)) static void id##_register(void)                       \
	{                                                                                  \
		static struct try_action action = { #id, usage_text, count, id##_run, 0 }; \
		action_register(&action);                                                  \
	}                                                                                  \
	static int id##_run(char **args __attribute__((unused)))

/* Runs the action that args[0] names, for actions that wrap another. */
int action_run(char **args);

/* 0 or -errno, from a libc result. */
static inline int result_of(long value)
{
	return value < 0 ? -errno : 0;
}

/* For a step that only prepares the attempt: its failure must not pass for a denial. */
long must(long value, const char *what);

void succeeded(int result, const char *what);

/* The result, if no steps are left; otherwise it must be success, and the next step runs. */
int then(int result, char **args);

/* Gives a new descriptor the number in the text. Passes on a negative errno. */
int descriptor_move(int fd, const char *text);

/* Decimal, or hexadecimal with 0x, and then perhaps K, M or G. */
unsigned long long number(const char *text);
