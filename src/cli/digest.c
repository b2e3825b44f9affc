/* gpuguard digest: what a reference policy pins, with no privilege and no daemon. */
#include <getopt.h>

#include "cli/cli.h"
#include "kernel/kernel.h"

int cli_digest(int argc, char **argv)
{
	static const struct option options[] = { { "enforce-hooks", no_argument, NULL, 'H' }, {} };
	CLEANUP(policy_freep) struct policy *policy = NULL;
	char digest[GUARD_DIGEST_TEXT];
	bool enforce_hooks = false;
	struct error error;
	int option;

	while ((option = cli_next_option(argc, argv, options)) == 'H')
		enforce_hooks = true;
	if (option != -1)
		return EXIT_USAGE;
	if (argc - optind != 1)
		return cli_usage_error(argv[0], "expected one policy file");
	if (policy_load(argv[optind], &policy, &error) < 0)
		return cli_fail(&error);
	kernel_digest(policy, enforce_hooks, digest);
	puts(digest);
	return EXIT_YES;
}
