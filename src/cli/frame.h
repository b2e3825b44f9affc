/* What the command lines of both programs share: finding the subcommand, and its usage. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

enum {
	EXIT_YES = 0,
	EXIT_NO = 1,
	EXIT_USAGE = 2,
};

struct cli_command {
	const char *name;
	int (*run)(int argc,
		   char **argv); /* with its own name as argv[0]; returns the exit status */
	const char *synopsis;
	const char *summary;
};

struct cli_program {
	const char *name, *summary;
	const struct cli_command *commands;
	size_t count;
	int (*prepare)(const char *command, struct error *error); /* optional */
};

int cli_main(const struct cli_program *self, int argc, char **argv);

/* Prints the cause and the command's synopsis on standard error. Returns EXIT_USAGE. */
int cli_usage_error(const char *command, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Prints the error on standard error. Returns EXIT_NO. */
int cli_fail(const struct error *error);

struct option;

/*
 * getopt_long() for long options only. On a wrong option it prints the cause and returns '?'.
 * cli_main() has already answered --help.
 */
int cli_next_option(int argc, char **argv, const struct option *options);
