/* gpuguard-attest collateral KIND DIR...: fills the offline store from the vendors' services. */
#include <ctype.h>
#include <getopt.h>
#include <string.h>

#include "attest/cli/cli.h"
#include "attest/collateral/refresh.h"
#include "attest/verify/date.h"
#include "base/duration.h"
#include "base/text.h"

#define KEY_SIZE_MAX 4096
#define TIME_MAX_S (90 * 86400)
#define OPTION_URL 256 /* and the service's id */

static const struct kind {
	const char *name;
	int (*refresh)(struct refresh *refresh, const struct evidence *evidence,
		       struct error *error);
} kinds[] = { { "snp", refresh_snp }, { "tdx", refresh_tdx }, { "nvidia", refresh_nvidia } };

static const char *const default_urls[] = {
	[SERVICE_AMD] = "https://kdsintf.amd.com",
	[SERVICE_INTEL] = "https://api.trustedservices.intel.com",
	[SERVICE_INTEL_ROOT] = "https://certificates.trustedservices.intel.com",
	[SERVICE_RIM] = "https://rim.attestation.nvidia.com",
	[SERVICE_OCSP] = "https://ocsp.ndis.nvidia.com",
};

/* The URLs come first, in the order of their services. */
static const struct option options[] = {
	{ "amd-url", required_argument, NULL, OPTION_URL + SERVICE_AMD },
	{ "intel-url", required_argument, NULL, OPTION_URL + SERVICE_INTEL },
	{ "intel-root-url", required_argument, NULL, OPTION_URL + SERVICE_INTEL_ROOT },
	{ "rim-url", required_argument, NULL, OPTION_URL + SERVICE_RIM },
	{ "ocsp-url", required_argument, NULL, OPTION_URL + SERVICE_OCSP },
	{ "store", required_argument, NULL, 's' },
	{ "policy", required_argument, NULL, 'p' },
	{ "at", required_argument, NULL, 'a' },
	{ "ca", required_argument, NULL, 'c' },
	{ "nvidia-key-file", required_argument, NULL, 'k' },
	{ "timeout", required_argument, NULL, 't' },
	{ "retry-for", required_argument, NULL, 'r' },
	{ "margin", required_argument, NULL, 'm' },
	{ "force", no_argument, NULL, 'f' },
	{ "json", no_argument, NULL, 'j' },
	{},
};

struct request {
	const struct kind *kind;
	const char *policy, *key_file, *urls[SERVICE_COUNT];
	struct service common;
	struct refresh refresh;
	bool json;
};

static int time_take(const char *command, const char *flag, double *ret)
{
	if (duration_parse(optarg, ret) == 0 && *ret <= TIME_MAX_S)
		return EXIT_YES;
	return cli_usage_error(command, "%s needs a time such as 30s or 2h, of at most 90 days",
			       flag);
}

static int option_take(const char *command, int option, struct request *request)
{
	switch (option) {
	case OPTION_URL ... OPTION_URL + SERVICE_COUNT - 1:
		request->urls[option - OPTION_URL] = optarg;
		return EXIT_YES;
	case 's':
		request->refresh.context.store = optarg;
		return EXIT_YES;
	case 'p':
		request->policy = optarg;
		return EXIT_YES;
	case 'c':
		request->common.ca_file = optarg;
		return EXIT_YES;
	case 'k':
		request->key_file = optarg;
		return EXIT_YES;
	case 'f':
		request->refresh.force = true;
		return EXIT_YES;
	case 'j':
		request->json = true;
		return EXIT_YES;
	case 't':
		return time_take(command, "--timeout", &request->common.timeout_s);
	case 'r':
		return time_take(command, "--retry-for", &request->common.retry_s);
	case 'm':
		return time_take(command, "--margin", &request->refresh.margin_s);
	case 'a':
		request->refresh.clock_fixed = true;
		return date_parse(optarg, &request->refresh.context.at) == 0
			       ? EXIT_YES
			       : cli_usage_error(command, "--at needs a date such as 2026-03-01");
	default:
		return EXIT_USAGE;
	}
}

static int request_parse(int argc, char **argv, struct request *request)
{
	for (int option; (option = cli_next_option(argc, argv, options)) != -1;)
		if (option_take(argv[0], option, request) != EXIT_YES)
			return EXIT_USAGE;
	if (argc - optind < 2 || !request->refresh.context.store)
		return cli_usage_error(argv[0],
				       "expected snp, tdx or nvidia, a folder and --store");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(argv[optind], kinds[i].name) == 0)
			request->kind = &kinds[i];
	return request->kind ? EXIT_YES
			     : cli_usage_error(argv[0],
					       "unknown kind \"%s\"; expected snp, tdx or nvidia",
					       argv[optind]);
}

static int key_read(const char *path, struct bytes *ret, struct error *error)
{
	int r = bytes_read(path, KEY_SIZE_MAX, ret, error);
	char *text = (char *)ret->data;
	size_t len = 0;

	if (r < 0)
		return r;
	while (isgraph((unsigned char)text[len]))
		len++;
	if (!len || len + strspn(text + len, " \t\r\n") != ret->len)
		return error_set(error, -EINVAL, "%s must hold one key, on one line", path);
	text[len] = '\0';
	return 0;
}

static int services_set(const char *command, struct request *request, const char *key)
{
	for (size_t i = 0; i < SERVICE_COUNT; i++) {
		struct service *service = &request->refresh.services[i];
		struct error error;

		*service = request->common;
		service->url = request->urls[i] ?: default_urls[i];
		service->token = i == SERVICE_RIM || i == SERVICE_OCSP ? key : NULL;
		if (service_check(service, &error) < 0)
			return cli_usage_error(command, "--%s: %s", options[i].name, error.text);
	}
	return EXIT_YES;
}

static bool folder_refresh(struct request *request, const char *folder)
{
	cleanup_evidence struct evidence evidence = {};
	cleanup_free char *cause = NULL;
	struct error error;

	if (evidence_load(&evidence, folder, &error) == 0 &&
	    request->kind->refresh(&request->refresh, &evidence, &error) == 0)
		return true;
	cause = text_neutralise(error.text, strlen(error.text));
	log_line("%s: %s", folder, cause ?: "out of memory");
	return false;
}

/* Returns whether no file failed. */
static bool results_print(json_t *results, bool json)
{
	bool complete = true;
	const char *path;
	json_t *result;

	json_object_foreach(results, path, result) {
		const char *state = json_text_at(result, "state"),
			   *until = json_text_at(result, "until"),
			   *detail = json_text_at(result, "detail");

		complete &= strcmp(state, "failed") != 0;
		if (!json)
			printf("%-7s  %-20s  %s%s%s\n", state, *until ? until : "-", path,
			       *detail ? ": " : "", detail);
	}
	if (json) {
		json_dumpf(results, stdout, JSON_INDENT(2));
		putchar('\n');
	}
	return complete;
}

int cli_collateral(int argc, char **argv)
{
	cleanup_json json_t *results = json_object();
	struct request request = {
		.common = { .timeout_s = 30, .retry_s = 180 },
		.refresh = { .context.at = time(NULL), .margin_s = 2 * 3600, .results = results },
	};
	cleanup_reference struct reference *reference = NULL;
	cleanup_bytes struct bytes key = {};
	struct error error;
	bool complete = true;

	if (request_parse(argc, argv, &request) != EXIT_YES || !request.kind)
		return EXIT_USAGE;
	if (request.key_file && key_read(request.key_file, &key, &error) < 0)
		return cli_fail(&error);
	if (services_set(argv[0], &request, (const char *)key.data) != EXIT_YES)
		return EXIT_USAGE;
	if ((request.policy && reference_load(request.policy, &reference, &error) < 0) ||
	    collateral_create(request.refresh.context.store, &error) < 0)
		return cli_fail(&error);
	request.refresh.context.reference = reference;
	if (reference && reference->test)
		log_line("TEST policy: what is stored says nothing about real hardware");

	for (int i = optind + 1; i < argc; i++)
		complete &= folder_refresh(&request, argv[i]);
	complete &= results_print(results, request.json);
	return complete && fflush(stdout) == 0 ? EXIT_YES : EXIT_NO;
}
