#include <assert.h>

#include "attest/nvidia/spdm.h"

static bool is_within(struct bytes part, struct bytes whole)
{
	return !part.data ||
	       (part.data >= whole.data && part.data + part.len <= whole.data + whole.len);
}

/* All that the parser hands out is covered by the signature. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes input = { data, size };
	struct spdm_report report;
	struct error error;

	if (spdm_parse(input, &report, &error) < 0)
		return 0;
	assert(is_within(report.signed_part, input) && is_within(report.signature, input));
	assert(is_within(report.nonce, report.signed_part));
	for (size_t i = 0; i < SPDM_BLOCKS_MAX; i++)
		assert(is_within(report.measurements[i], report.signed_part));
	for (size_t i = 0; i < FIELD_COUNT; i++)
		assert(is_within(report.fields[i], report.signed_part));
	return 0;
}
