/* No name crashes the demangler or keeps it busy. */
#include <stdint.h>
#include <string.h>

#include "base/cleanup.h"
#include "code/demangle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *name = strndup((const char *)data, size);
	static char text[DEMANGLE_TEXT];

	demangle(name, text);
	return 0;
}
