#include "output/options.h"

#include <string.h>

#include "output/listener.h"
#include "output/spool.h"
#include "output/syslog.h"
#include "output/webhook.h"
#include "policy/value.h"

#define SPOOL_DEFAULT "/var/lib/gpuguard/spool"
#define EVENTS_SIZE_MIN 1024
#define EVENTS_KEEP_MAX 100

enum flag {
	FLAG_EVENTS = OUTPUT_FLAG_FIRST,
	FLAG_EVENTS_MAX_SIZE,
	FLAG_EVENTS_KEEP,
	FLAG_EVENTS_FORMAT,
	FLAG_SYSLOG,
	FLAG_SYSLOG_CA,
	FLAG_SYSLOG_FORMAT,
	FLAG_WEBHOOK,
	FLAG_WEBHOOK_CA,
	FLAG_WEBHOOK_TOKEN_FILE,
	FLAG_WEBHOOK_FORMAT,
	FLAG_SPOOL,
	FLAG_SPOOL_SIZE,
	FLAG_LISTEN,
};

#define FLAG(value, name) [(value) - OUTPUT_FLAG_FIRST] = { name, required_argument, NULL, value }

const struct option output_flags[OUTPUT_FLAG_COUNT + 1] = {
	FLAG(FLAG_EVENTS, "events"),
	FLAG(FLAG_EVENTS_MAX_SIZE, "events-max-size"),
	FLAG(FLAG_EVENTS_KEEP, "events-keep"),
	FLAG(FLAG_EVENTS_FORMAT, "events-format"),
	FLAG(FLAG_SYSLOG, "syslog"),
	FLAG(FLAG_SYSLOG_CA, "syslog-ca"),
	FLAG(FLAG_SYSLOG_FORMAT, "syslog-format"),
	FLAG(FLAG_WEBHOOK, "webhook"),
	FLAG(FLAG_WEBHOOK_CA, "webhook-ca"),
	FLAG(FLAG_WEBHOOK_TOKEN_FILE, "webhook-token-file"),
	FLAG(FLAG_WEBHOOK_FORMAT, "webhook-format"),
	FLAG(FLAG_SPOOL, "spool"),
	FLAG(FLAG_SPOOL_SIZE, "spool-size"),
	FLAG(FLAG_LISTEN, "listen"),
};

static const char *flag_name(int flag)
{
	return output_flags[flag - OUTPUT_FLAG_FIRST].name;
}

static int read_text(int flag, const char *value, const char **ret, struct error *error)
{
	if (!*value)
		return error_set(error, -EINVAL, "--%s is empty", flag_name(flag));
	*ret = value;
	return 0;
}

static int read_format(int flag, const char *value, enum output_format *ret, struct error *error)
{
	if (strcmp(value, "json") != 0 && strcmp(value, "ocsf") != 0)
		return error_set(error, -EINVAL, "--%s is json or ocsf, not %s", flag_name(flag),
				 value);
	*ret = strcmp(value, "ocsf") == 0 ? OUTPUT_OCSF : OUTPUT_JSON;
	return 0;
}

static int read_size(int flag, const char *value, uint64_t least, uint64_t *ret,
		     struct error *error)
{
	uint64_t size;

	if (value_parse_size(value, &size) < 0 || size < least)
		return error_set(error, -EINVAL,
				 "--%s %s is not a size of %u KiB or more, such as 64MiB",
				 flag_name(flag), value, (unsigned int)(least >> 10));
	*ret = size;
	return 0;
}

static int read_keep(const char *value, unsigned int *ret, struct error *error)
{
	uint32_t keep;

	if (value_parse_number(value, EVENTS_KEEP_MAX, &keep) < 0 || !keep)
		return error_set(error, -EINVAL, "--events-keep %s is not a number from 1 to %d",
				 value, EVENTS_KEEP_MAX);
	*ret = keep;
	return 0;
}

int output_options_set(struct output_options *options, int flag, const char *value,
		       struct error *error)
{
	struct sockaddr_storage address;
	struct net_url url;

	switch (flag) {
	case FLAG_EVENTS:
		return read_text(flag, value, &options->events_path, error);
	case FLAG_EVENTS_MAX_SIZE:
		if (strcmp(value, "unlimited") != 0)
			return read_size(flag, value, EVENTS_SIZE_MIN, &options->events_max_size,
					 error);
		options->events_max_size = UINT64_MAX;
		return 0;
	case FLAG_EVENTS_KEEP:
		return read_keep(value, &options->events_keep, error);
	case FLAG_EVENTS_FORMAT:
		return read_format(flag, value, &options->events_format, error);
	case FLAG_SYSLOG:
		return syslog_parse_url(value, &url, error)
			       ?: read_text(flag, value, &options->syslog, error);
	case FLAG_SYSLOG_CA:
		return read_text(flag, value, &options->syslog_ca, error);
	case FLAG_SYSLOG_FORMAT:
		return read_format(flag, value, &options->syslog_format, error);
	case FLAG_WEBHOOK:
		return webhook_parse_url(value, &url, error)
			       ?: read_text(flag, value, &options->webhook, error);
	case FLAG_WEBHOOK_CA:
		return read_text(flag, value, &options->webhook_ca, error);
	case FLAG_WEBHOOK_TOKEN_FILE:
		return read_text(flag, value, &options->webhook_token_file, error);
	case FLAG_WEBHOOK_FORMAT:
		return read_format(flag, value, &options->webhook_format, error);
	case FLAG_SPOOL:
		return read_text(flag, value, &options->spool, error);
	case FLAG_SPOOL_SIZE:
		return read_size(flag, value, SPOOL_SIZE_MIN, &options->spool_size, error);
	case FLAG_LISTEN:
		return listener_parse_address(value, &address, error)
			       ?: read_text(flag, value, &options->listen, error);
	default:
		return error_set(error, -ENOENT, "unknown option");
	}
}

static bool url_has_tls(const char *text)
{
	struct error ignored;
	struct net_url url;

	return text && net_url_parse(text, &url, &ignored) == 0 && url.tls;
}

/* A CA that went unused would leave the operator believing that the traffic is encrypted. */
int output_options_check(const struct output_options *options, struct error *error)
{
	if (options->syslog_ca && !url_has_tls(options->syslog))
		return error_set(error, -EINVAL, "--syslog-ca needs --syslog tls://HOST");
	if (options->webhook_ca && !url_has_tls(options->webhook))
		return error_set(error, -EINVAL, "--webhook-ca needs --webhook https://HOST");
	if (options->webhook_token_file && !options->webhook)
		return error_set(error, -EINVAL, "--webhook-token-file needs --webhook");
	return 0;
}

void output_options_map_credentials(struct output_options *options,
				    const char *(*map)(const char *))
{
	const char **paths[] = { &options->syslog_ca, &options->webhook_ca,
				 &options->webhook_token_file };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		if (*paths[i])
			*paths[i] = map(*paths[i]);
}

const char *output_options_spool(const struct output_options *options)
{
	return options->webhook ? options->spool ?: SPOOL_DEFAULT : NULL;
}
