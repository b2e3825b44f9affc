/* `broker`, and its commands that work on the store. */
#include "attest/cli/broker.h"

#include <getopt.h>
#include <string.h>
#include <sys/stat.h>

#include "attest/broker/certificate.h"
#include "attest/broker/store.h"
#include "base/notes.h"

static const struct option flags[] = {
	{ "store", required_argument, NULL, 's' },
	{ "test", no_argument, NULL, 't' },
	{ "name", required_argument, NULL, 'n' },
	{ "if-missing", no_argument, NULL, 'i' },
	{ "pkcs11", required_argument, NULL, 'm' },
	{ "token", required_argument, NULL, 'o' },
	{ "pin-file", required_argument, NULL, 'f' },
	{ "wrapping-key", required_argument, NULL, 'w' },
	{ "policy", required_argument, NULL, 'p' },
	{ "deny", no_argument, NULL, 'd' },
	{ "key-file", required_argument, NULL, 'k' },
	{ "version", required_argument, NULL, 'v' },
	{ "json", no_argument, NULL, 'j' },
	{},
};

struct arguments {
	const char *given['z' + 1]; /* by a flag's letter; "" if it takes no value */
	const char *names[CERTIFICATE_NAMES_MAX];
	size_t name_count;
	char id[KEY_ID_SIZE];
	uint32_t version;
};

static int run_init(const struct arguments *arguments, struct keystore *none, struct error *error)
{
	const char *const *given = arguments->given;
	const struct keystore_options options = {
		.test = given['t'],
		.if_missing = given['i'],
		.names = arguments->names,
		.name_count = arguments->name_count,
		.module = given['m'],
		.token = given['o'],
		.pin_file = given['f'],
		.wrapping_key = given['w'],
	};
	int r = keystore_create(given['s'], &options, error);

	(void)none;
	if (r >= 0)
		printf("%s the %s store %s. Clients verify the broker with %s/ca.crt.\n",
		       r ? "Made" : "Kept", options.test ? "TEST" : "production", given['s'],
		       given['s']);
	return r;
}

static int run_add(const struct arguments *arguments, struct keystore *store, struct error *error)
{
	const char *file = arguments->given['k'], *policy = arguments->given['p'];
	cleanup_key struct key key = {};
	int r;

	if ((file && (r = key_file_read(file, key.secret, error)) < 0) ||
	    (r = keystore_add(store, arguments->id, file ? key.secret : NULL, policy, error)) < 0)
		return r;
	printf("Added %s, version 1.%s\n", arguments->id,
	       policy ? "" : " It is released to nobody until `broker policy` gives it one.");
	return 0;
}

static int run_policy(const struct arguments *arguments, struct keystore *store,
		      struct error *error)
{
	const char *file = arguments->given['p'];
	cleanup_json json_t *record = NULL;
	int r;

	if (file || arguments->given['d']) {
		if ((r = keystore_set_policy(store, arguments->id, file, error)) == 0)
			printf("%s the policy of %s.\n", file ? "Set" : "Removed", arguments->id);
		return r;
	}
	if ((r = record_load(store->folder, arguments->id, &record, error)) < 0)
		return r;
	if (!*json_text_at(record, "policy"))
		return error_set(error, -ENOENT,
				 "key %s has no policy, so it is released to nobody",
				 arguments->id);
	fputs(json_text_at(record, "policy"), stdout);
	return 0;
}

static int run_rotate(const struct arguments *arguments, struct keystore *store,
		      struct error *error)
{
	const char *file = arguments->given['k'];
	cleanup_key struct key key = {};
	int r;

	if ((file && (r = key_file_read(file, key.secret, error)) < 0) ||
	    (r = keystore_rotate(store, arguments->id, file ? key.secret : NULL, error)) < 0)
		return r;
	printf("Added %s, version %d.\n", arguments->id, r);
	return 0;
}

static int run_revoke(const struct arguments *arguments, struct keystore *store,
		      struct error *error)
{
	int r = keystore_revoke(store, arguments->id, arguments->version, error);

	if (r == 0 && arguments->version)
		printf("Revoked %s, version %u.\n", arguments->id, arguments->version);
	else if (r == 0)
		printf("Revoked every version of %s.\n", arguments->id);
	return r;
}

/* {id, policy, versions}, or {id, error}, so that one damaged file does not hide the others. */
static json_t *key_describe(const struct keystore *store, const char *id)
{
	cleanup_reference struct reference *policy = NULL;
	cleanup_json json_t *record = NULL;
	json_t *versions, *entry;
	struct error error;
	size_t i;

	if (record_load(store->folder, id, &record, &error) < 0 ||
	    keystore_policy(store, record, &policy, &error) < 0)
		return json_pack("{ss so}", "id", id, "error", json_line(error.text));
	versions = json_array();
	json_array_foreach(json_object_get(record, "versions"), i, entry)
		json_array_append_new(versions,
				      json_pack("{si sO sO?}", "version", (int)i + 1, "created",
						json_object_get(entry, "created"), "revoked",
						json_object_get(entry, "revoked")));
	return json_pack("{ss ss? so}", "id", id, "policy", policy ? policy->digest : NULL,
			 "versions", versions);
}

static void key_print(const json_t *key, int width)
{
	const json_t *versions = json_object_get(key, "versions"), *entry;
	const char *policy = json_text_at(key, "policy");
	size_t i, revoked = 0;

	printf("%-*s  ", width, json_text_at(key, "id"));
	if (!versions) {
		puts(json_text_at(key, "error"));
		return;
	}
	printf("%-8zu  %-12.12s  ", json_array_size(versions), *policy ? policy : "none: denies");
	json_array_foreach(versions, i, entry)
		if (!json_is_null(json_object_get(entry, "revoked")))
			printf("%s%zu", revoked++ ? "," : "", i + 1);
	puts(revoked ? "" : "-");
}

static int run_list(const struct arguments *arguments, struct keystore *store, struct error *error)
{
	cleanup_json json_t *ids = NULL, *keys = json_array(), *all = NULL;
	size_t i, width = strlen("KEY"), damaged = 0;
	json_t *item;
	int r = record_list(store->folder, &ids, error);

	if (r < 0)
		return r;
	json_array_foreach(ids, i, item) {
		json_t *key = key_describe(store, json_string_value(item));

		damaged += json_object_get(key, "error") != NULL;
		json_array_append_new(keys, key);
		if (json_string_length(item) > width)
			width = json_string_length(item);
	}
	if (arguments->given['j']) {
		all = json_pack("{ss sO}", "environment", store->test ? "test" : "production",
				"keys", keys);
		json_dumpf(all, stdout, JSON_INDENT(2));
		putchar('\n');
	} else {
		printf("%s%-*s  VERSIONS  POLICY        REVOKED\n",
		       store->test ? "This is a TEST store.\n" : "", (int)width, "KEY");
		json_array_foreach(keys, i, item)
			key_print(item, width);
	}
	return damaged ? error_set(error, -EBADMSG, "%zu of the keys cannot be used", damaged) : 0;
}

static const struct action {
	const char *name, *flags;
	bool takes_id;
	int (*run)(const struct arguments *arguments, struct keystore *store, struct error *error);
} actions[] = {
	{ "init", "stnimofw", false, run_init }, { "add", "spk", true, run_add },
	{ "policy", "spd", true, run_policy },   { "rotate", "sk", true, run_rotate },
	{ "revoke", "sv", true, run_revoke },    { "list", "sj", false, run_list },
};

static int arguments_check(const struct action *action, struct arguments *arguments,
			   struct error *error)
{
	const char *const *given = arguments->given;

	for (const struct option *flag = flags; flag->name; flag++)
		if (given[flag->val] && !strchr(action->flags, flag->val))
			return error_set(error, -EINVAL, "%s does not take --%s", action->name,
					 flag->name);
	if (!given['s'] || !*given['s'])
		return error_set(error, -EINVAL, "%s needs --store", action->name);
	if (!given['m'] != !given['o'] || !given['m'] != !given['f'] ||
	    (given['m'] && !*given['m']))
		return error_set(error, -EINVAL, "--pkcs11, --token and --pin-file go together");
	if ((given['o'] && (!*given['o'] || strlen(given['o']) > HSM_LABEL_MAX)) ||
	    (given['w'] && (!*given['w'] || strlen(given['w']) > HSM_LABEL_MAX)))
		return error_set(error, -EINVAL, "a label has 1 to %d bytes", HSM_LABEL_MAX);
	if (given['p'] && given['d'])
		return error_set(error, -EINVAL, "give --policy or --deny, not both");
	if (given['v'] && !(arguments->version = record_version_parse(given['v'])))
		return error_set(error, -EINVAL, "--version takes a number from 1 to %d",
				 KEY_VERSIONS_MAX);
	for (size_t i = 0; i < arguments->name_count; i++)
		if (certificate_check_name(arguments->names[i], error) < 0)
			return -EINVAL;
	return 0;
}

static int action_run(const struct action *action, int argc, char **argv)
{
	cleanup_keystore struct keystore *store = NULL;
	struct arguments arguments = {};
	struct error error;

	for (int flag; (flag = cli_next_option(argc, argv, flags)) != -1;) {
		if (flag == '?')
			return EXIT_USAGE;
		if (flag == 'n' && arguments.name_count == CERTIFICATE_NAMES_MAX)
			return cli_usage_error("broker", "more than %d names",
					       CERTIFICATE_NAMES_MAX);
		if (flag == 'n')
			arguments.names[arguments.name_count++] = optarg;
		arguments.given[flag] = optarg ?: "";
	}
	if (action->takes_id && optind == argc)
		return cli_usage_error("broker", "%s needs a key's id", action->name);
	if ((action->takes_id && key_id_parse(argv[optind++], arguments.id, &error) < 0) ||
	    arguments_check(action, &arguments, &error) < 0)
		return cli_usage_error("broker", "%s", error.text);
	if (optind < argc)
		return cli_usage_error("broker", "unexpected argument %s", argv[optind]);
	if ((action->run != run_init && keystore_open(arguments.given['s'], &store, &error) < 0) ||
	    action->run(&arguments, store, &error) < 0)
		return cli_fail(&error);
	return EXIT_YES;
}

int cli_broker(int argc, char **argv)
{
	const char *name = argv[1];

	if (argc < 2)
		return cli_usage_error("broker", "no broker command given");
	if (argc > 2 && strcmp(argv[2], "--help") == 0) {
		printf("usage: %s broker %s\n", log_name, BROKER_SYNOPSIS);
		return EXIT_YES;
	}
	umask(077);
	/* The frame finds the usage by the first word. */
	argv[1] = argv[0];
	if (strcmp(name, "serve") == 0)
		return cli_broker_serve(argc - 1, argv + 1);
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++)
		if (strcmp(name, actions[i].name) == 0)
			return action_run(&actions[i], argc - 1, argv + 1);
	return cli_usage_error("broker", "unknown broker command %s", name);
}
