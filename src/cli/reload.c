#include "base/notes.h"
#include "cli/cli.h"
#include "daemon/client.h"

int cli_reload(int argc, char **argv)
{
	cleanup_json json_t *status = NULL;
	struct error error;
	size_t tenants;
	int r;

	if (argc > 1)
		return cli_usage_error(argv[0], "unexpected argument %s", argv[1]);

	r = client_request("reload", &status, &error);
	if (r == -EREMOTE) {
		fprintf(stderr, "%s\n", error.text);
		log_line("the old policy is still in force");
		return EXIT_NO;
	}
	if (r < 0)
		return cli_fail(&error);

	notes_log(json_object_get(status, "warnings"), "");
	tenants = json_array_size(json_object_get(status, "tenants"));
	printf("Reloaded: %zu tenant%s.\n", tenants, tenants == 1 ? "" : "s");
	return EXIT_YES;
}
