/* Finds the subcommand, and answers for its usage. */
#include <getopt.h>
#include <stdarg.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "cli/cli.h"
#include "daemon/daemon.h"
#include "monitor/parser.h"

#define VERSION "0.1.0"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *synopsis;
	const char *summary;
} commands[] = {
	{ "run", cli_run,
	  "[--policy FILE] [--watch-policy] [--enforce-hooks] [--state-dir DIR]\n"
	  "       [--kubeconfig FILE] [--node NAME] [--kubelet-root DIR] [--listen [ADDRESS:]PORT]\n"
	  "       [--events FILE] [--events-format json|ocsf] [--events-max-size SIZE] [--events-keep N]\n"
	  "       [--syslog URL] [--syslog-format json|ocsf] [--syslog-ca FILE]\n"
	  "       [--webhook URL] [--webhook-format json|ocsf] [--webhook-ca FILE]\n"
	  "       [--webhook-token-file FILE] [--spool DIR] [--spool-size SIZE]",
	  "Run the daemon in the foreground. Without a policy, audit every container." },
	{ "status", cli_status, "[--json] [--wait SECONDS]",
	  "Show what is enforced. Exit 0 once the policy is live." },
	{ "check", cli_check, "FILE", "Validate a policy. Needs no privileges." },
	{ "reload", cli_reload, "", "Read the policy again. A bad one leaves the old in force." },
	{ "off", cli_off, "", "Stop the daemon, if it runs, and remove all enforcement." },
	{ "uninstall", cli_uninstall,
	  "--daemonset NAMESPACE/NAME [--timeout TIME] [--kubeconfig FILE]",
	  "Turn the guard off on every node of a DaemonSet, and wait for that." },
	{ "events", cli_events,
	  "[--tenant NAME] [--rule NAME] [--verdict VERDICT] [--json] [--color WHEN] [--no-follow] [--file FILE]",
	  "Show recent events and follow new ones, or read a saved log." },
	{ "top", cli_top, "[--once] [--json] [--interval TIME]",
	  "Show each tenant's GPU memory, contexts, code, faults and denials." },
	{ "trace", cli_trace, "--tenant NAME [--for TIME] [--json]",
	  "Count a tenant's kernel launches and copies for a while. This slows them." },
	{ "release", cli_release, "--pod NAMESPACE/NAME | --container ID | --tenant NAME | --all",
	  "Undo freeze and isolate." },
	{ "exec", cli_exec, "--tenant NAME -- COMMAND [ARGUMENT...]",
	  "Run a command as a tenant." },
	{ "inspect", cli_inspect, "[--json] FILE",
	  "List the GPU code in a fatbin, cubin, PTX file, AMD code object or host library." },
};

static const struct command *command_find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (strcmp(commands[i].name, name) == 0)
			return &commands[i];
	return NULL;
}

static void usage_print(FILE *to, const struct command *command)
{
	if (command) {
		fprintf(to, "usage: gpuguard %s%s%s\n%s\n", command->name,
			*command->synopsis ? " " : "", command->synopsis, command->summary);
		return;
	}
	fputs("usage: gpuguard COMMAND [--help] ...\n"
	      "Keeps the tenants of a shared GPU host apart.\n\n",
	      to);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(to, "  %-11s%s\n", commands[i].name, commands[i].summary);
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

int main(int argc, char **argv)
{
	const struct command *command;
	struct error error;

	if (argc < 2)
		return cli_usage_error("", "no command given");
	if (strcmp(argv[1], "--version") == 0) {
		puts("gpuguard " VERSION);
		return EXIT_YES;
	}
	if (is_help(argv[1]) || strcmp(argv[1], "help") == 0) {
		usage_print(stdout, argc > 2 ? command_find(argv[2]) : NULL);
		return EXIT_YES;
	}

	if (strcmp(argv[1], PARSER_COMMAND) == 0)
		return cli_parse(argc - 1, argv + 1);
	command = command_find(argv[1]);
	if (!command)
		return cli_usage_error("", "unknown command %s", argv[1]);
	if (argc > 2 && is_help(argv[2])) {
		usage_print(stdout, command);
		return EXIT_YES;
	}
	if (!strstr("run check inspect uninstall", command->name) && daemon_join_host(&error) < 0)
		return cli_fail(&error);
	return command->run(argc - 1, argv + 1);
}
