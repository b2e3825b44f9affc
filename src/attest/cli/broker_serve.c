#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "attest/broker/broker.h"
#include "attest/cli/broker.h"
#include "base/duration.h"
#include "net/url.h"
#include "policy/value.h"

#define OPTIONS_MAX 64
#define TIME_MIN_S 0.1
#define TIME_MAX_S 86400

/* An extension's are below these. */
enum {
	FLAG_STORE = 256,
	FLAG_LISTEN,
	FLAG_COLLATERAL,
	FLAG_TLS_CERT,
	FLAG_TLS_KEY,
	FLAG_PRINT_AUDIT,
	FLAG_AUDIT_MAX_SIZE,
	FLAG_CHALLENGE_TTL,
	FLAG_SESSION_TTL,
	FLAG_REQUEST_TIMEOUT,
	FLAG_RATE,
	FLAG_MAX_BODY,
	FLAG_MAX_SESSIONS,
	FLAG_MAX_CONNECTIONS,
};

static const struct option own_flags[] = {
	{ "store", required_argument, NULL, FLAG_STORE },
	{ "listen", required_argument, NULL, FLAG_LISTEN },
	{ "collateral", required_argument, NULL, FLAG_COLLATERAL },
	{ "tls-cert", required_argument, NULL, FLAG_TLS_CERT },
	{ "tls-key", required_argument, NULL, FLAG_TLS_KEY },
	{ "print-audit", no_argument, NULL, FLAG_PRINT_AUDIT },
	{ "audit-max-size", required_argument, NULL, FLAG_AUDIT_MAX_SIZE },
	{ "challenge-ttl", required_argument, NULL, FLAG_CHALLENGE_TTL },
	{ "session-ttl", required_argument, NULL, FLAG_SESSION_TTL },
	{ "request-timeout", required_argument, NULL, FLAG_REQUEST_TIMEOUT },
	{ "rate", required_argument, NULL, FLAG_RATE },
	{ "max-body", required_argument, NULL, FLAG_MAX_BODY },
	{ "max-sessions", required_argument, NULL, FLAG_MAX_SESSIONS },
	{ "max-connections", required_argument, NULL, FLAG_MAX_CONNECTIONS },
};

static int number_parse(const char *text, size_t min, size_t max, size_t *ret, struct error *error)
{
	char *end;

	*ret = strtoul(text, &end, 10);
	if (!isdigit((unsigned char)*text) || *end || *ret < min || *ret > max)
		return error_set(error, -EINVAL, "\"%s\" is not a number from %zu to %zu", text,
				 min, max);
	return 0;
}

static int time_parse(const char *text, double *ret, struct error *error)
{
	if (duration_parse(text, ret) < 0 || *ret < TIME_MIN_S || *ret > TIME_MAX_S)
		return error_set(error, -EINVAL, "\"%s\" is not a time from 100ms to 24h", text);
	return 0;
}

/* PORT, ADDRESS:PORT or [ADDRESS]:PORT. Cuts the text up. */
static int listen_parse(char *text, struct broker_options *options, struct error *error)
{
	char *colon = strrchr(text, ':');
	size_t port;
	int r = number_parse(colon ? colon + 1 : text, 0, UINT16_MAX, &port, error);

	options->port = port;
	if (r < 0 || !colon)
		return r;
	*colon = '\0';
	if (*text == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		text++;
	}
	options->address = strcmp(text, "localhost") == 0 ? "127.0.0.1" : text;
	if (!net_url_is_address(options->address))
		return error_set(error, -EINVAL,
				 "\"%s\" is not an IP address, such as 0.0.0.0 or [::]", text);
	return 0;
}

static int flag_take(int flag, char *value, struct broker_options *options, struct error *error)
{
	switch (flag) {
	case FLAG_STORE:
		options->store = value;
		return 0;
	case FLAG_COLLATERAL:
		options->collateral = value;
		return 0;
	case FLAG_TLS_CERT:
		options->certificate = value;
		return 0;
	case FLAG_TLS_KEY:
		options->key = value;
		return 0;
	case FLAG_PRINT_AUDIT:
		options->print_audit = true;
		return 0;
	case FLAG_LISTEN:
		return listen_parse(value, options, error);
	case FLAG_CHALLENGE_TTL:
		return time_parse(value, &options->challenge_s, error);
	case FLAG_SESSION_TTL:
		return time_parse(value, &options->session_s, error);
	case FLAG_REQUEST_TIMEOUT:
		return time_parse(value, &options->request_s, error);
	case FLAG_RATE:
		return number_parse(value, 1, 1000000, &options->rate, error);
	case FLAG_AUDIT_MAX_SIZE:
		if (value_parse_size(value, &options->audit_max) < 0 || options->audit_max < 1024)
			return error_set(error, -EINVAL, "\"%s\" is not a size of 1KiB or more",
					 value);
		return 0;
	case FLAG_MAX_BODY:
		return number_parse(value, 1024, 16 << 20, &options->body_max, error);
	case FLAG_MAX_SESSIONS:
		return number_parse(value, 2, 65536, &options->sessions_max, error);
	default:
		return number_parse(value, 2, 65536, &options->connections_max, error);
	}
}

int cli_broker_serve(int argc, char **argv)
{
	struct broker_options options = { .address = "127.0.0.1",
					  .port = 8443,
					  .challenge_s = 120,
					  .session_s = 300,
					  .request_s = 20,
					  .rate = 20,
					  .body_max = 2 << 20,
					  .sessions_max = 8192,
					  .connections_max = 256,
					  .extension = &fleet_extension };
	struct option flags[OPTIONS_MAX + 1] = {};
	size_t count = ARRAY_SIZE(own_flags);
	struct error error;

	memcpy(flags, own_flags, sizeof(own_flags));
	for (const struct option *more = options.extension->options;
	     more->name && count < OPTIONS_MAX; more++)
		flags[count++] = *more;
	for (int flag; (flag = cli_next_option(argc, argv, flags)) != -1;) {
		if (flag == '?')
			return EXIT_USAGE;
		if (flag < FLAG_STORE && options.extension->option(flag, optarg, &error) < 0)
			return cli_usage_error("broker", "%s", error.text);
		if (flag >= FLAG_STORE && flag_take(flag, optarg, &options, &error) < 0)
			return cli_usage_error("broker", "--%s: %s",
					       own_flags[flag - FLAG_STORE].name, error.text);
	}
	if (optind < argc)
		return cli_usage_error("broker", "unexpected argument %s", argv[optind]);
	if (!options.store)
		return cli_usage_error("broker", "serve needs --store");
	if (!options.certificate != !options.key)
		return cli_usage_error("broker", "--tls-cert and --tls-key go together");
	return broker_run(&options, &error) < 0 ? cli_fail(&error) : EXIT_YES;
}
