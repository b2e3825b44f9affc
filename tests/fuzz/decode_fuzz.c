/* Any argument decodes to a request that the ledger can add up and the probes can read. */
#include <assert.h>
#include <stdint.h>
#include <string.h>

#include "gpu/decode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct {
		uint32_t kind, word;
		char version[8];
		union request_outer outer;
		union request_nested nested;
	} input = {};
	struct request request;
	enum gpu_kind kind;

	memcpy(&input, data, size < sizeof(input) ? size : sizeof(input));
	kind = input.kind % GPU_KIND_COUNT;
	request_decode(&request, kind, input.word, &input.outer, nvidia_version(input.version), 0,
		       input.kind >> 31);
	if (request.nested_size)
		request_decode_nested(&request, &input.nested, input.kind >> 31);

	assert(request_outer_size(kind, input.word) <= REQUEST_OUTER_SIZE);
	assert(request.nested_size <= REQUEST_NESTED_SIZE && request.memory < MEMORY_KIND_COUNT);
	assert(!request_allocates(&request) || request.size <= REQUEST_SIZE_MAX);
	return 0;
}
