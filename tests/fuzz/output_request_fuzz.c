/* The listener decides within its limit, and more bytes never change a decision. */
#include "base/cleanup.h"
#include "output/listener.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *text = strndup(size ? (const char *)data : "", size);
	enum route whole = listener_route((const char *)data, size);
	enum route half = listener_route((const char *)data, size / 2);
	struct sockaddr_storage address;
	struct error error;

	if ((half != ROUTE_INCOMPLETE && half != whole) ||
	    (whole == ROUTE_INCOMPLETE && size >= LISTENER_REQUEST_MAX))
		abort();
	listener_parse_address(text, &address, &error);
	return 0;
}
