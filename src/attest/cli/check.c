/* gpuguard-attest check FILE: validates a reference policy. */
#include <getopt.h>

#include "attest/cli/cli.h"
#include "attest/verify/reference.h"

static void tee_print(const struct reference *reference, const char *tee, bool present)
{
	if (present)
		printf(", %s with %s boot image", tee,
		       reference_pins(reference, tee) ? "a pinned" : "any");
}

static void summary_print(const char *path, const struct reference *reference)
{
	printf("%s: valid, %s policy", path, reference->test ? "TEST" : "production");
	tee_print(reference, "snp", reference->snp.present);
	tee_print(reference, "tdx", reference->tdx.present);
	if (reference->nvidia.present)
		fputs(", nvidia", stdout);
	if (reference->guard.present)
		printf(", guard bound by %s", guard_binding_names[reference->guard.binding]);
	putchar('\n');
	if (!reference_pins(reference, "snp") && !reference_pins(reference, "tdx"))
		puts("It pins no boot image, so it serves verify, but would release no key.");
}

int cli_check(int argc, char **argv)
{
	static const struct option options[] = { {} };
	cleanup_reference struct reference *reference = NULL;
	struct error error;

	if (cli_next_option(argc, argv, options) != -1)
		return EXIT_USAGE;
	if (argc - optind != 1)
		return cli_usage_error(argv[0], "expected one reference policy");
	if (reference_load(argv[optind], &reference, &error) < 0) {
		fprintf(stderr, "%s\n", error.text);
		return EXIT_NO;
	}
	summary_print(argv[optind], reference);
	return EXIT_YES;
}
