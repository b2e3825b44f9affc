/* Any bytes give either a reference policy that keeps its promises, or a message with a place. */
#include <assert.h>
#include <string.h>

#include "attest/verify/date.h"
#include "attest/verify/reference.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_reference struct reference *reference = NULL;
	cleanup_free char *text = strndup((const char *)data, size);
	struct error error;
	time_t at;

	date_parse(text, &at);
	if (reference_parse("p", (const char *)data, size, &reference, &error) < 0) {
		assert(strncmp(error.text, "p:", 2) == 0 && error.text[2] >= '1' &&
		       error.text[2] <= '9');
		return 0;
	}
	assert(reference->test || !reference->test_roots);
	if (reference->guard.present) {
		assert(reference->guard.digests);
		assert(reference_pins(reference, "snp") || reference_pins(reference, "tdx"));
		assert(reference->guard.binding != GUARD_PCR || reference->guard.tpm_keys);
	}
	return 0;
}
