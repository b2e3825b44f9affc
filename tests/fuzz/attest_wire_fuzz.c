/* The body of /kbs/v0/attest. Whatever is decoded must come through another round unchanged. */
#include <assert.h>
#include <string.h>

#include "attest/kbs/wire.h"

static void check_same(const struct evidence *first, const struct evidence *second, bool all)
{
	for (size_t i = 0; i < first->count; i++) {
		const struct evidence_file *file = &first->files[i];
		const struct bytes again = evidence_get(second, file->name);

		/* Text that is no certificate is dropped from a chain. */
		if (all || strcmp(file->name, "chain.pem") != 0)
			assert(again.len == file->bytes.len &&
			       memcmp(again.data, file->bytes.data, again.len) == 0);
	}
}

static void check_tee(const char *tee, const json_t *body)
{
	cleanup_wire_attestation struct wire_attestation attestation = {};
	cleanup_evidence struct evidence cpu = {}, gpus = {};
	cleanup_json json_t *primary = NULL;
	cleanup_free char *additional = NULL;
	struct error error = {};

	if (wire_attestation_decode(tee, "nonce", body, &attestation, &error) < 0) {
		assert(*error.text);
		return;
	}
	assert(wire_gpus_encode(&attestation.gpus, &additional, &error) == 0);
	if (wire_gpus_decode(additional, &gpus, &error) == 0)
		assert(gpus.count == attestation.gpus.count);
	/* A raw report may have any size. */
	if (wire_cpu_encode(tee, &attestation.cpu, &primary, &error) < 0)
		return;
	assert(wire_cpu_decode(tee, primary, &cpu, &error) == 0);
	check_same(&attestation.cpu, &cpu, strcmp(tee, "tdx") == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_json json_t *body = json_loadb((const char *)data, size, 0, NULL);

	check_tee("snp", body);
	check_tee("tdx", body);
	return 0;
}
