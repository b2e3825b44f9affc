/* The firmware's log, the guard's log, and a TPM's quote and signature. */
#include <assert.h>

#include "attest/verify/eventlog.h"
#include "attest/verify/guard_log.h"
#include "attest/verify/tpm_quote.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes input = { data, size };
	CLEANUP(guard_log_done) struct guard_log log = {};
	struct eventlog events;
	struct tpm_quote quote;
	struct error error;
	uint8_t pair[64];

	if (eventlog_replay(input, &events, &error) == 0)
		assert(events.extends <= size / RTMR_SIZE);
	if (guard_log_read(input, &log, &error) == 0)
		assert(data[size - 1] == '\n');
	if (tpm_quote_parse(input, &quote, &error) == 0)
		assert(quote.pcr_digest.data + quote.pcr_digest.len == data + size);
	tpm_signature_parse(input, pair, &error);
	return 0;
}
