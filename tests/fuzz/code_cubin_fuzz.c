#include "code_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	return check_format(&format_cubin, data, size);
}
