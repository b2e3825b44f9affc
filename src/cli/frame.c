#include "cli/frame.h"

#include <getopt.h>
#include <stdarg.h>
#include <string.h>

#define VERSION "0.1.0"

static const struct cli_program *program;

static const struct cli_command *command_find(const char *name)
{
	for (size_t i = 0; i < program->count; i++)
		if (strcmp(program->commands[i].name, name) == 0)
			return &program->commands[i];
	return NULL;
}

static void usage_print(FILE *to, const struct cli_command *command)
{
	if (command) {
		fprintf(to, "usage: %s %s%s%s\n%s\n", program->name, command->name,
			*command->synopsis ? " " : "", command->synopsis, command->summary);
		return;
	}
	fprintf(to, "usage: %s COMMAND [--help] ...\n%s\n\n", program->name, program->summary);
	for (size_t i = 0; i < program->count; i++)
		fprintf(to, "  %-11s%s\n", program->commands[i].name, program->commands[i].summary);
	fputs("\nExit status: 0 yes, 1 no, 2 wrong usage.\n", to);
}

int cli_usage_error(const char *command, const char *format, ...)
{
	char cause[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	log_line("%s", cause);
	usage_print(stderr, command_find(command));
	return EXIT_USAGE;
}

int cli_fail(const struct error *error)
{
	log_line("%s", error->text);
	return EXIT_NO;
}

int cli_next_option(int argc, char **argv, const struct option *options)
{
	/* exec's options end where its command begins. */
	const char *order = strcmp(argv[0], "exec") == 0 ? "+:" : ":";
	int option = getopt_long(argc, argv, order, options, NULL);

	if (option == ':')
		cli_usage_error(argv[0], "%s needs a value", argv[optind - 1]);
	else if (option == '?' && optopt && strncmp(argv[optind - 1], "--", 2) != 0)
		cli_usage_error(argv[0], "unknown option -%c", optopt);
	else if (option == '?')
		cli_usage_error(argv[0], "unknown option %s", argv[optind - 1]);
	return option == ':' ? '?' : option;
}

static int is_help(const char *word)
{
	return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

int cli_main(const struct cli_program *self, int argc, char **argv)
{
	const struct cli_command *command;
	struct error error;

	program = self;
	log_name = self->name;
	if (argc < 2)
		return cli_usage_error("", "no command given");
	if (strcmp(argv[1], "--version") == 0) {
		printf("%s " VERSION "\n", program->name);
		return EXIT_YES;
	}
	if (is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
		usage_print(stdout, argc > 2 ? command_find(argv[2]) : NULL);
		return EXIT_YES;
	}

	command = command_find(argv[1]);
	if (!command)
		return cli_usage_error("", "unknown command %s", argv[1]);
	if (argc > 2 && is_help(argv[2])) {
		usage_print(stdout, command);
		return EXIT_YES;
	}
	if (program->prepare && program->prepare(command->name, &error) < 0)
		return cli_fail(&error);
	return command->run(argc - 1, argv + 1);
}
