/* gpuguard-attest verify KIND DIR: judges a folder of evidence, offline. */
#include <getopt.h>
#include <string.h>

#include "attest/cli/cli.h"
#include "attest/collateral/store.h"
#include "attest/nvidia/nvidia.h"
#include "attest/verify/date.h"
#include "attest/verify/x509.h"

#define NVIDIA_NONCE_SIZE 32

static const struct kind {
	const char *name;
	void (*verify)(const struct evidence *evidence, const struct verify_context *context,
		       struct appraisal *appraisal);
} kinds[] = { { "snp", snp_verify }, { "tdx", tdx_verify }, { "nvidia", nvidia_verify } };

struct request {
	const struct kind *kind;
	const char *folder, *policy, *store, *nonce;
	time_t at;
	bool json;
};

static int request_parse(int argc, char **argv, struct request *request)
{
	static const struct option options[] = {
		{ "at", required_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "policy", required_argument, NULL, 'p' },
		{ "store", required_argument, NULL, 's' },
		{ "nonce", required_argument, NULL, 'n' },
		{},
	};

	for (int option; (option = cli_next_option(argc, argv, options)) != -1;)
		switch (option) {
		case 'a':
			if (strcmp(optarg, "now") != 0 && date_parse(optarg, &request->at) < 0)
				return cli_usage_error(
					argv[0],
					"--at needs a date such as 2026-03-01 or 2026-03-01T12:00:00Z, not \"%s\"",
					optarg);
			break;
		case 'j':
			request->json = true;
			break;
		case 'p':
			request->policy = optarg;
			break;
		case 's':
			request->store = optarg;
			break;
		case 'n':
			request->nonce = optarg + (strncasecmp(optarg, "0x", 2) == 0 ? 2 : 0);
			break;
		default:
			return EXIT_USAGE;
		}
	if (argc - optind != 2)
		return cli_usage_error(argv[0], "expected snp, tdx or nvidia, and a folder");
	request->folder = argv[optind + 1];
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strcmp(argv[optind], kinds[i].name) == 0)
			request->kind = &kinds[i];
	return request->kind ? EXIT_YES
			     : cli_usage_error(argv[0],
					       "unknown kind \"%s\"; expected snp, tdx or nvidia",
					       argv[optind]);
}

/* Acceptance must not read as if the whole policy were met. */
static void scope_note(const struct kind *kind, const struct reference *reference,
		       struct appraisal *appraisal)
{
	if (kind->verify != nvidia_verify && reference->nvidia.present)
		appraisal_note(appraisal, "policy.scope",
			       "the policy's nvidia section was not applied");
	if (kind->verify == nvidia_verify && (reference->snp.present || reference->tdx.present))
		appraisal_note(appraisal, "policy.scope",
			       "what the policy says of the CPU and the guard was not applied");
}

/* A failure to read is a rejection too, so that --json always prints an answer. */
static void judge(const struct request *request, struct verify_context context,
		  struct appraisal *appraisal)
{
	cleanup_reference struct reference *reference = NULL;
	cleanup_evidence struct evidence evidence = {};
	struct error error;

	if (request->policy && reference_load(request->policy, &reference, &error) < 0) {
		appraisal_reject(appraisal, "policy.file", "%s", error.text);
		return;
	}
	context.reference = reference;
	appraisal_start(appraisal, &context);
	if (reference)
		scope_note(request->kind, reference, appraisal);
	if (request->store && collateral_check(request->store, &error) < 0)
		appraisal_reject(appraisal, "collateral.store", "%s", error.text);
	else if (evidence_load(&evidence, request->folder, &error) < 0)
		appraisal_reject(appraisal, "evidence.folder", "%s", error.text);
	else
		request->kind->verify(&evidence, &context, appraisal);
}

static void lines_print(const char *label, const json_t *lines)
{
	for (size_t i = 0; i < json_array_size(lines); i++)
		printf("  %s %s\n", label, json_string_value(json_array_get(lines, i)));
}

static void claims_print(json_t *claims, int indent)
{
	const char *name;
	json_t *value;

	json_object_foreach(claims, name, value) {
		if (json_is_object(json_array_get(value, 0))) {
			for (size_t i = 0; i < json_array_size(value); i++) {
				printf("%*s%s[%zu]\n", indent, "", name, i);
				claims_print(json_array_get(value, i), indent + 2);
			}
			continue;
		}
		printf("%*s%-19s ", indent, "", name);
		if (json_is_string(value))
			fputs(json_string_value(value), stdout);
		else
			json_dumpf(value, stdout, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
		putchar('\n');
	}
}

static void text_print(const struct request *request, const struct appraisal *appraisal)
{
	printf("%s: the %s evidence is %s at %s\n", appraisal_verdict(appraisal),
	       request->kind->name,
	       appraisal->authentic ? "authentic" : "not shown to be authentic",
	       x509_date(request->at).text);
	if (appraisal->test)
		puts("  TEST policy: this verdict says nothing about real hardware");
	lines_print("failed", appraisal->reasons);
	lines_print("note  ", appraisal->notes);
	if (appraisal->authentic) {
		puts("claims:");
		claims_print(appraisal->claims, 2);
	}
}

static void json_print(const struct request *request, const struct appraisal *appraisal)
{
	cleanup_json json_t *answer = appraisal_json(appraisal);

	json_object_set_new(answer, "kind", json_string(request->kind->name));
	json_object_set_new(answer, "at", json_string(x509_date(request->at).text));
	json_dumpf(answer, stdout, JSON_INDENT(2));
	putchar('\n');
}

int cli_verify(int argc, char **argv)
{
	struct request request = { .at = time(NULL) };
	cleanup_appraisal struct appraisal appraisal = {};
	cleanup_bytes struct bytes nonce = {};
	struct verify_context context = {};
	bool is_nvidia;

	if (request_parse(argc, argv, &request) != EXIT_YES || !request.kind)
		return EXIT_USAGE;
	is_nvidia = request.kind->verify == nvidia_verify;
	if (request.nonce &&
	    (bytes_decode(request.nonce, strlen(request.nonce), ENCODING_HEX, &nonce) < 0 ||
	     (is_nvidia ? nonce.len != NVIDIA_NONCE_SIZE
			: nonce.len == 0 || nonce.len > REPORT_DATA_SIZE)))
		return cli_usage_error(argv[0], "--nonce needs %s bytes in hex",
				       is_nvidia ? "32" : "1 to 64");

	context.at = request.at;
	context.store = request.store;
	*(is_nvidia ? &context.nonce : &context.report_data) = nonce;
	judge(&request, context, &appraisal);
	(request.json ? json_print : text_print)(&request, &appraisal);
	if (fflush(stdout) != 0) {
		log_line("cannot write the verdict: %m");
		return EXIT_NO;
	}
	return appraisal_accepted(&appraisal) ? EXIT_YES : EXIT_NO;
}
