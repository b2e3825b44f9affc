/* The subcommands. Each takes its own name as argv[0] and returns the exit status. */
#pragma once

enum {
	EXIT_YES = 0,
	EXIT_NO = 1,
	EXIT_USAGE = 2,
};

int cli_check(int argc, char **argv);
int cli_events(int argc, char **argv);
int cli_exec(int argc, char **argv);
int cli_inspect(int argc, char **argv);
int cli_off(int argc, char **argv);
int cli_parse(int argc, char **argv);
int cli_release(int argc, char **argv);
int cli_reload(int argc, char **argv);
int cli_run(int argc, char **argv);
int cli_status(int argc, char **argv);
int cli_top(int argc, char **argv);
int cli_trace(int argc, char **argv);
int cli_uninstall(int argc, char **argv);

/* Prints the cause and the command's synopsis on standard error. Returns EXIT_USAGE. */
int cli_usage_error(const char *command, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

struct error;

/* Prints the error on standard error. Returns EXIT_NO. */
int cli_fail(const struct error *error);

struct option;

/*
 * getopt_long() for long options only. On a wrong option it prints the cause and returns '?'.
 * main() has already answered --help.
 */
int cli_next_option(int argc, char **argv, const struct option *options);
