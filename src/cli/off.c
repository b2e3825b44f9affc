#include "daemon/off.h"
#include "cli/cli.h"

int cli_off(int argc, char **argv)
{
	struct error error;

	if (argc > 1)
		return cli_usage_error(argv[0], "unexpected argument %s", argv[1]);
	if (daemon_off(&error) < 0)
		return cli_fail(&error);
	puts("gpuguard is off: nothing is enforced and nothing is pinned.");
	return EXIT_YES;
}
