/*
 * `try ACTION [ARG...]` makes one attempt in the lab guest and prints "ok" or the errno's name, so
 * that a test can assert exactly how the kernel answered.
 */
#pragma once

#include <errno.h>

struct action {
	const char *name;
	const char *usage;
	int arguments; /* at least this many */
	int (*run)(char **args);
	struct action *next;
};

void action_register(struct action *action);

/* Defines an action. Its body gets the arguments, NULL-terminated, and returns 0 or -errno. */
#define ACTION(id, count, usage_text)                                                  \
	static int id##_run(char **args);                                              \
	__attribute__((constructor)) static void id##_register(void)                   \
	{                                                                              \
		static struct action action = { #id, usage_text, count, id##_run, 0 }; \
		action_register(&action);                                              \
	}                                                                              \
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

/* Decimal, or hexadecimal with 0x. */
unsigned long long number(const char *text);
