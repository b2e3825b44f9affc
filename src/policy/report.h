/* Errors and warnings that point at a place in the policy file. */
#pragma once

#include <errno.h>

#include "policy/policy.h"

/* Both count from 1, and the column counts characters. */
struct mark {
	unsigned int line;
	unsigned int column;
};

#define MARK_START ((struct mark){ 1, 1 })

struct report {
	const char *file;
	struct error *error;
	struct policy *policy; /* collects the warnings */
};

void report_set_error(struct report *report, struct mark mark, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* A macro, so that static analysis can see that the result is negative. */
#define report_fail(...) (report_set_error(__VA_ARGS__), -EINVAL)

/* Drops a repeat, as an alias would cause, and whatever comes after POLICY_WARNINGS_MAX. */
int report_warn(struct report *report, struct mark mark, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Part of a message, returned by value so that it needs no cleanup. */
struct phrase {
	char text[400];
};

struct phrase report_quote(const char *text);

/* Policy text made safe to show, shortened and in quotes. Lasts until the end of the statement. */
#define QUOTE(string) (report_quote(string).text)
