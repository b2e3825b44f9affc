#include <getopt.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>

#include "attest/broker/keystore.h"
#include "attest/cli/cli.h"
#include "attest/seal/seal.h"
#include "base/size.h"

static bool version_parse(const char *text, uint32_t *ret)
{
	char *end;
	const unsigned long number = strtoul(text, &end, 10);

	*ret = number;
	return !*end && number >= 1 && number <= KEY_VERSIONS_MAX;
}

static int key_from_store(const char *folder, const char *id, uint32_t version, struct key *ret,
			  struct error *error)
{
	cleanup_keystore struct keystore *store = NULL;
	int r = keystore_open(folder, &store, error);

	return r < 0 ? r : keystore_export(store, id, version, ret, error);
}

int cli_seal(int argc, char **argv)
{
	static const struct option flags[] = {
		{ "key", required_argument, NULL, 'k' },
		{ "key-version", required_argument, NULL, 'v' },
		{ "store", required_argument, NULL, 's' },
		{ "key-file", required_argument, NULL, 'K' },
		{ "name", required_argument, NULL, 'n' },
		{ "force", no_argument, NULL, 'f' },
		{},
	};
	const char *store = NULL, *key_file = NULL;
	cleanup_key struct key key = { .version = 1 };
	char id[KEY_ID_SIZE] = "", size[SIZE_TEXT];
	struct seal_options options = { .key_id = id };
	struct seal_totals totals;
	struct error error;
	int option;

	while ((option = cli_next_option(argc, argv, flags)) != -1) {
		switch (option) {
		case 'k':
			if (key_id_parse(optarg, id, &error) < 0)
				return cli_usage_error(argv[0], "%s", error.text);
			break;
		case 'v':
			if (!version_parse(optarg, &options.key_version))
				return cli_usage_error(argv[0], "--key-version takes 1 to %d",
						       KEY_VERSIONS_MAX);
			break;
		case 's':
			store = optarg;
			break;
		case 'K':
			key_file = optarg;
			break;
		case 'n':
			options.name = optarg;
			break;
		case 'f':
			options.force = true;
			break;
		default:
			return EXIT_USAGE;
		}
	}
	if (!*id)
		return cli_usage_error(argv[0], "--key is required");
	if (!store == !key_file)
		return cli_usage_error(argv[0], "give either --store or --key-file");
	if (argc - optind != 2)
		return cli_usage_error(argv[0], "give one INPUT and one OUTPUT");
	options.input = argv[optind];
	options.output = argv[optind + 1];
	if (strcmp(options.input, "-") == 0 || strcmp(options.output, "-") == 0)
		return cli_usage_error(argv[0], "INPUT and OUTPUT are paths, not pipes");

	prctl(PR_SET_DUMPABLE, 0); /* a core file would hold the key */
	if ((store ? key_from_store(store, id, options.key_version, &key, &error)
		   : key_file_read(key_file, key.secret, &error)) < 0)
		return cli_fail(&error);
	options.key_version = options.key_version ?: key.version;
	if (seal(&options, key.secret, &totals, &error) < 0)
		return cli_fail(&error);
	printf("sealed %" PRIu64 " file%s, %s, with %s version %u", totals.files,
	       totals.files == 1 ? "" : "s", size_format(totals.bytes, size), id,
	       options.key_version);
	if (totals.links)
		printf("; followed %" PRIu64 " link%s", totals.links, totals.links == 1 ? "" : "s");
	putchar('\n');
	return EXIT_YES;
}
