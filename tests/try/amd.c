/* Steps of one AMD client, which has one buffer at a time. */
#include <stdio.h>

#include "rm.h"
#include "try.h"

#define GPU_ID(number) (0x1000 + (number))
#define KFD_REQUEST(number, type) _IOWR('K', number, type)
#define DRM_REQUEST(number, type) _IOWR('d', number, type)

static int kfd, node;
static uint32_t gpu_id;
static uint64_t buffer;

ACTION(amd, 2, "RENDER_NODE GPU [STEP...]")
{
	uint32_t acquire[2];
	char path[32];

	snprintf(path, sizeof(path), "/dev/dri/renderD%llu", 128 + number(args[0]));
	kfd = device_open("/dev/kfd");
	node = device_open(path);
	gpu_id = GPU_ID(number(args[1]));
	acquire[0] = node;
	acquire[1] = gpu_id;
	return then(result_of(ioctl(kfd, KFD_REQUEST(0x15, acquire), acquire)), args + 2);
}

ACTION(kfd_alloc, 2, "FLAGS SIZE [STEP...]")
{
	uint64_t request[5] = { 0, number(args[1]), 0, 0, number(args[0]) << 32 | gpu_id };
	int r = result_of(ioctl(kfd, KFD_REQUEST(0x16, request), request));

	buffer = request[2];
	return then(r, args + 2);
}

ACTION(kfd_free, 0, "[STEP...]")
{
	return then(result_of(ioctl(kfd, KFD_REQUEST(0x17, buffer), &buffer)), args);
}

ACTION(kfd_export, 1, "FD [STEP...]")
{
	struct {
		uint64_t handle;
		int32_t flags, fd;
	} request = { buffer, 0, 0 };

	return then(result_of(ioctl(kfd, KFD_REQUEST(0x24, request), &request))
			    ?: descriptor_move(request.fd, args[0]),
		    args + 1);
}

ACTION(kfd_import, 1, "FD")
{
	uint32_t request[6] = { [4] = gpu_id, number(args[0]) };

	return result_of(ioctl(kfd, KFD_REQUEST(0x1d, request), request));
}

ACTION(gem_create, 2, "DOMAINS SIZE [STEP...]")
{
	uint64_t request[4] = { number(args[1]), 0, number(args[0]) };
	int r = result_of(ioctl(node, DRM_REQUEST(0x40, request), request));

	buffer = (uint32_t)request[0];
	return then(r, args + 2);
}

ACTION(gem_close, 0, "[STEP...]")
{
	return then(result_of(ioctl(node, DRM_REQUEST(0x09, buffer), &buffer)), args);
}

ACTION(prime_import, 1, "FD")
{
	uint32_t request[3] = { 0, 0, number(args[0]) };

	return result_of(ioctl(node, DRM_REQUEST(0x2e, request), request));
}
