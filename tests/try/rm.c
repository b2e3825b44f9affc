#include "rm.h"

#include <fcntl.h>

#include "try.h"

int device_open(const char *path)
{
	return (int)must(open(path, O_RDWR), path);
}

struct rm_client rm_client_new(void)
{
	struct rm_alloc request = { .class = CLASS_CLIENT };
	int fd = device_open("/dev/nvidiactl");

	must(ioctl(fd, RM_REQUEST(ESC_ALLOC, sizeof(request)), &request), "new client");
	errno = EPROTO;
	must(request.status ? -1 : 0, "new client's status");
	return (struct rm_client){ fd, request.object };
}
