#include "attest/verify/reference.h"

#include <openssl/sha.h>
#include <string.h>

#include "attest/verify/schema.h"
#include "attest/verify/x509.h"

const char *const snp_component_names[] = {
	[SNP_FMC] = "fmc", [SNP_BOOTLOADER] = "bootloader", [SNP_TEE] = "tee",
	[SNP_SNP] = "snp", [SNP_MICROCODE] = "microcode",   NULL,
};

const char *const guard_binding_names[] = {
	[GUARD_RTMR3] = "rtmr3",
	[GUARD_PCR] = "pcr",
	[GUARD_LAUNCH] = "launch",
	NULL,
};

const struct reference reference_defaults = {
	.snp = { .vmpl = -1, .min_guest_svn = -1, .allow_smt = true },
	.tdx = { .min_evaluation = -1 },
	.nvidia = { .gpus = -1, .switches = -1 },
	.guard = { .pcr = 14 },
};

int reference_parse(const char *name, const char *text, size_t len, struct reference **ret,
		    struct error *error)
{
	cleanup_reference struct reference *reference = malloc(sizeof(*reference));
	CLEANUP(document_freep) struct document *document = NULL;
	struct report report = { .file = name, .error = error };
	uint8_t digest[SHA256_DIGEST_LENGTH];
	int r;

	if (!reference)
		return error_set(error, -ENOMEM, "%s: %m", name);
	*reference = reference_defaults;
	if (len > REFERENCE_SIZE_MAX)
		return report_fail(&report, MARK_START,
				   "the policy is larger than the limit of %d MiB",
				   REFERENCE_SIZE_MAX >> 20);
	r = document_parse(&report, text, len, &document);
	if (r == 0)
		r = reference_schema_read(&report, document_root(document), reference);
	if (r < 0)
		return r == -ENOMEM ? error_set(error, r, "%s: %m", name) : r;
	SHA256((const uint8_t *)text, len, digest);
	memcpy(reference->digest, x509_hex(digest, sizeof(digest)).text, sizeof(reference->digest));
	*ret = TAKE_PTR(reference);
	return 0;
}

int reference_load(const char *path, struct reference **ret, struct error *error)
{
	cleanup_bytes struct bytes text = {};
	int r = bytes_read(path, REFERENCE_SIZE_MAX, &text, error);

	return r < 0 ? r : reference_parse(path, (const char *)text.data, text.len, ret, error);
}

void reference_free(struct reference *reference)
{
	if (reference)
		reference_schema_clear(reference);
	free(reference);
}

bool reference_allows(const json_t *list, const char *value)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (strcasecmp(json_string_value(json_array_get(list, i)), value) == 0)
			return true;
	return !list;
}

bool reference_pins(const struct reference *reference, const char *tee)
{
	if (strcmp(tee, "snp") == 0)
		return reference->snp.measurements;
	/* MRTD covers only the firmware. The kernel, its command line and the initrd are in
	 * RTMR0-2. */
	return strcmp(tee, "tdx") == 0 && reference->tdx.mrtd && reference->tdx.rtmr[0] &&
	       reference->tdx.rtmr[1] && reference->tdx.rtmr[2];
}
