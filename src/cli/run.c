#include <getopt.h>

#include "cli/cli.h"
#include "daemon/daemon.h"

int cli_run(int argc, char **argv)
{
	static const struct option known[] = {
		{ "policy", required_argument, NULL, 'p' },
		{ "events", required_argument, NULL, 'e' },
		{ "enforce-hooks", no_argument, NULL, 'H' },
		{},
	};
	struct daemon_options options = {};
	struct error error;
	int option;

	while ((option = cli_next_option(argc, argv, known)) != -1) {
		if (option == 'p')
			options.policy_path = optarg;
		else if (option == 'e')
			options.events_path = optarg;
		else if (option == 'H')
			options.enforce_hooks = true;
		else
			return EXIT_USAGE;
	}
	if (optind < argc)
		return cli_usage_error(argv[0], "unexpected argument %s", argv[optind]);

	return daemon_run(&options, &error) < 0 ? cli_fail(&error) : EXIT_YES;
}
