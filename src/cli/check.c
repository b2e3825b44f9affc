/* gpuguard check FILE: validates a policy, with no privilege and no daemon. */
#include <getopt.h>

#include "cli/cli.h"
#include "policy/policy.h"

static void print_summary(const char *path, const struct policy *policy)
{
	size_t others = 0;

	for (size_t i = 0; i < policy->tenant_count; i++)
		others += policy->tenants[i].enforce != policy->enforce;
	printf("%s: valid, %zu tenant%s, %s mode", path, policy->tenant_count,
	       policy->tenant_count == 1 ? "" : "s", policy->enforce ? "enforce" : "audit");
	if (others > 0)
		printf(" (%zu in %s mode)", others, policy->enforce ? "audit" : "enforce");
	putchar('\n');
}

int cli_check(int argc, char **argv)
{
	static const struct option options[] = { {} };
	CLEANUP(policy_freep) struct policy *policy = NULL;
	struct error error;

	if (cli_next_option(argc, argv, options) != -1)
		return EXIT_USAGE;
	if (argc - optind != 1)
		return cli_usage_error(argv[0], "expected one policy file");

	if (policy_load(argv[optind], &policy, &error) < 0) {
		fprintf(stderr, "%s\n", error.text);
		return EXIT_NO;
	}
	for (size_t i = 0; i < policy->warning_count; i++)
		fprintf(stderr, "%s\n", policy->warnings[i]);
	print_summary(argv[optind], policy);
	return EXIT_YES;
}
