#include <getopt.h>
#include <string.h>

#include "base/notes.h"
#include "cli/cli.h"
#include "daemon/client.h"

int cli_release(int argc, char **argv)
{
	static const struct option known[] = {
		{ "pod", required_argument, NULL, 0 },
		{ "container", required_argument, NULL, 1 },
		{ "tenant", required_argument, NULL, 2 },
		{ "all", no_argument, NULL, 3 },
		{},
	};
	cleanup_json json_t *request = json_object(), *reply = NULL;
	const json_t *cgroup;
	struct error error;
	int option, given = 0;
	size_t i;

	for (; (option = cli_next_option(argc, argv, known)) != -1; given++) {
		if (option == '?')
			return EXIT_USAGE;
		if (option == 0 && !strchr(optarg, '/'))
			return cli_usage_error(argv[0], "--pod takes NAMESPACE/NAME, not '%s'",
					       optarg);
		json_object_set_new(request, known[option].name,
				    known[option].has_arg ? json_line(optarg) : json_true());
	}
	if (optind < argc)
		return cli_usage_error(argv[0], "unexpected argument %s", argv[optind]);
	if (given != 1)
		return cli_usage_error(argv[0],
				       "give one of --pod, --container, --tenant and --all");

	if (client_request_with("release", json_incref(request), &reply, &error) < 0)
		return cli_fail(&error);
	json_array_foreach(json_object_get(reply, "released"), i, cgroup)
		printf("Released %s.\n", json_string_value(cgroup));
	if (i == 0)
		puts("Nothing like that is frozen or isolated.");
	return EXIT_YES;
}
