#include <getopt.h>
#include <string.h>

#include "cli/cli.h"
#include "daemon/client.h"
#include "tenant/cgroup.h"

/* As a shell reports them. */
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static int tenant_join(const char *name, struct error *error)
{
	cleanup_json json_t *status = NULL;
	const json_t *tenant;
	size_t i;
	int r = client_request("status", &status, error);

	if (r < 0)
		return r;
	if (!json_is_true(json_object_get(status, "live")))
		return error_set(error, -EIO, "the command would not be guarded: %s",
				 json_text_at(status, "problem"));

	json_array_foreach(json_object_get(status, "tenants"), i, tenant) {
		if (strcmp(json_text_at(tenant, "name"), name) != 0)
			continue;
		if (!*json_text_at(tenant, "cgroup"))
			return error_set(error, -EINVAL, "tenant %s has no cgroup of its own",
					 name);
		if (json_is_true(json_object_get(tenant, "shadowed")))
			return error_set(error, -EINVAL,
					 "the cgroup of tenant %s belongs to an earlier entry",
					 name);
		return cgroup_join(json_text_at(tenant, "cgroup"), error);
	}
	return error_set(error, -ENOENT, "the live policy has no tenant named %s", name);
}

int cli_exec(int argc, char **argv)
{
	static const struct option known[] = { { "tenant", required_argument, NULL, 't' }, {} };
	const char *tenant = NULL;
	struct error error;
	int option, r;

	while ((option = cli_next_option(argc, argv, known)) != -1) {
		if (option != 't')
			return EXIT_USAGE;
		tenant = optarg;
	}
	if (!tenant)
		return cli_usage_error(argv[0], "--tenant is missing");
	if (optind == argc)
		return cli_usage_error(argv[0], "no command given");

	if (tenant_join(tenant, &error) < 0)
		return cli_fail(&error);
	execvp(argv[optind], argv + optind);
	r = error_set(&error, -errno, "cannot run %s: %m", argv[optind]);
	cli_fail(&error);
	return r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
