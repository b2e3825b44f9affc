#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/prctl.h>

#include "attest/broker/keystore.h"
#include "attest/cli/cli.h"
#include "attest/kbs/client.h"
#include "attest/seal/seal.h"
#include "base/size.h"

struct key_source {
	struct collect_options collect;
	const char *file;
	char required_id[KEY_ID_SIZE];
};

static int key_from_broker(const struct collect_options *options, const struct seal_header *header,
			   uint8_t *ret, struct error *error)
{
	cleanup_kbs_client struct kbs_client *client = NULL;
	cleanup_bytes struct bytes key = {};
	struct error cause;
	int r;

	if ((r = kbs_client_new(options, &client, error)) < 0 ||
	    (r = kbs_client_resource(client, header->key_id, header->key_version, &key, error)) < 0)
		return r;
	if (key.len != SEAL_KEY_SIZE)
		return error_set(error, -EBADMSG, "the broker's %s has %zu bytes, and a key has %d",
				 header->key_id, key.len, SEAL_KEY_SIZE);
	memcpy(ret, key.data, SEAL_KEY_SIZE);
	if (collect_gpus_ready(options, &cause) < 0)
		log_line("warning: %s", cause.text);
	return 0;
}

static int key_get(void *context, const struct seal_header *header,
		   uint8_t ret[static SEAL_KEY_SIZE], struct error *error)
{
	const struct key_source *source = context;
	char id[KEY_ID_SIZE];
	struct error cause;

	if (key_id_parse(header->key_id, id, &cause) < 0)
		return error_set(error, -EBADMSG, "the sealed file's header: %s", cause.text);
	if (*source->required_id && strcmp(source->required_id, id) != 0)
		return error_set(error, -EKEYREJECTED,
				 "the file was sealed with %s, and --key requires %s", id,
				 source->required_id);
	return source->file ? key_file_read(source->file, ret, error)
			    : key_from_broker(&source->collect, header, ret, error);
}

static bool mode_parse(const char *text, mode_t *ret)
{
	char *end;
	const unsigned long mode = strtoul(text, &end, 8);

	*ret = mode;
	return !*end && !(mode & ~0666UL) && mode & 0400;
}

static int run(struct unseal_options *options, const char *input)
{
	cleanup_close int fd =
		strcmp(input, "-") == 0 ? dup(STDIN_FILENO) : open(input, O_RDONLY | O_CLOEXEC);
	struct seal_totals totals;
	char size[SIZE_TEXT];
	struct error error;

	if (fd < 0) {
		error_set(&error, -errno, "cannot read %s: %m", input);
		return cli_fail(&error);
	}
	options->input = fd;
	prctl(PR_SET_DUMPABLE, 0); /* a core file would put the key and plaintext on a disk */
	if (unseal(options, &totals, &error) < 0)
		return cli_fail(&error);
	printf("unsealed %" PRIu64 " file%s, %s\n", totals.files, totals.files == 1 ? "" : "s",
	       size_format(totals.bytes, size));
	return EXIT_YES;
}

int cli_unseal(int argc, char **argv)
{
	static const struct option flags[] = {
		COLLECT_OPTIONS,
		COLLECT_BROKER_OPTIONS,
		{ "key-file", required_argument, NULL, 'K' },
		{ "key", required_argument, NULL, 'k' },
		{ "name", required_argument, NULL, 'n' },
		{ "mode", required_argument, NULL, 'm' },
		{ "allow-disk", no_argument, NULL, 'd' },
		{ "force", no_argument, NULL, 'f' },
		{},
	};
	struct key_source source = {};
	struct unseal_options options = { .mode = 0600, .key = key_get, .context = &source };
	struct error error;
	int option;

	while ((option = cli_next_option(argc, argv, flags)) != -1) {
		switch (option) {
		case 'K':
			source.file = optarg;
			break;
		case 'k':
			if (key_id_parse(optarg, source.required_id, &error) < 0)
				return cli_usage_error(argv[0], "%s", error.text);
			break;
		case 'n':
			options.name = optarg;
			break;
		case 'm':
			if (!mode_parse(optarg, &options.mode))
				return cli_usage_error(
					argv[0],
					"--mode takes octal read and write bits that let the owner read, such as 0640");
			break;
		case 'd':
			options.allow_disk = true;
			break;
		case 'f':
			options.force = true;
			break;
		default:
			if (!collect_option(&source.collect, argv[0], option, optarg))
				return EXIT_USAGE;
		}
	}
	if (!source.collect.broker == !source.file)
		return cli_usage_error(argv[0], "give either --broker or --key-file");
	if (argc - optind != 2)
		return cli_usage_error(argv[0], "give one INPUT and one OUTPUT");
	options.output = argv[optind + 1];
	if (strcmp(options.output, "-") == 0)
		return cli_usage_error(
			argv[0], "OUTPUT cannot be a pipe, which would get unverified plaintext");
	return run(&options, argv[optind]);
}
