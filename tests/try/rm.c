#include "rm.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "try.h"

/* An argument, with its fields addressed by byte offset as the ABI lists them. */
union block {
	uint32_t words[2320];
	uint64_t quads[1160];
};

#define WORD(offset) block.words[(offset) / 4]
#define QUAD(offset) block.quads[(offset) / 8]

static int call(int fd, unsigned long request, void *argument, size_t status_offset)
{
	return ioctl(fd, request, argument) < 0                  ? -errno
	       : *(uint32_t *)((char *)argument + status_offset) ? -EPROTO
								 : 0;
}

int device_open(const char *path)
{
	return (int)must(open(path, O_RDWR), path);
}

int gpu_open(unsigned int minor)
{
	char path[32];

	snprintf(path, sizeof(path), "/dev/nvidia%u", minor);
	return device_open(path);
}

struct rm_client rm_client_on(int fd)
{
	struct rm_alloc request = { .class = CLASS_CLIENT };

	succeeded(call(fd, RM_REQUEST(ESC_ALLOC, sizeof(request)), &request, 28), "new client");
	return (struct rm_client){ fd, request.object };
}

struct rm_client rm_client_new(void)
{
	return rm_client_on(device_open("/dev/nvidiactl"));
}

int rm_share_with_all(struct rm_client client)
{
	uint32_t policy[3] = { 0, 1, 1 };

	return rm_control(client, 0xd04, policy, sizeof(policy));
}

int rm_alloc(struct rm_client client, uint32_t parent, uint32_t handle, uint32_t class,
	     void *params)
{
	struct rm_alloc request = { client.handle, parent, handle, class, params, 0, 0 };

	return call(client.fd, RM_REQUEST(ESC_ALLOC, sizeof(request)), &request, 28);
}

int rm_control(struct rm_client client, uint32_t id, void *params, uint32_t size)
{
	struct rm_control request = { client.handle, client.handle, id, 0, params, size, 0 };

	return call(client.fd, RM_REQUEST(ESC_CONTROL, sizeof(request)), &request, 28);
}

int rm_device(struct rm_client client, uint32_t handle, uint32_t instance)
{
	uint32_t params[14] = { instance };

	return rm_alloc(client, client.handle, handle, CLASS_DEVICE, params);
}

static uint64_t user_pages(void)
{
	static void *pages;

	pages = pages ?: mmap(NULL, 1 << 30, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	return (uintptr_t)pages;
}

static int heap_memory(struct rm_client client, enum route route, uint32_t parent, uint32_t handle,
		       uint64_t size)
{
	const uint32_t handle_provided = 0x4000;
	union block block = { .words = { client.handle, parent, 2 } };

	WORD(44) = handle;
	WORD(52) = handle_provided | (route == ROUTE_heap_virtual ? 0x80000 : 0);
	if (route == ROUTE_range) {
		WORD(8) = 14;
		QUAD(80) = size;
	} else if (route == ROUTE_tiled) {
		WORD(8) = 6;
		WORD(56) = size / 1024;
		WORD(60) = 1024;
	} else if (route == ROUTE_heap_pages) {
		WORD(8) = 27;
		WORD(40) = handle;
		QUAD(64) = user_pages();
		QUAD(72) = size - 1;
	} else {
		WORD(56) = route == ROUTE_heap_host ? 1 << 25 : 0;
		QUAD(88) = size;
	}
	return call(client.fd, RM_REQUEST(0x4a, 184), &block, 20);
}

/* A call that only a GPU's own node takes. */
static int gpu_call(struct rm_client client, unsigned long request, void *argument,
		    size_t status_offset)
{
	int fd = gpu_open(0),
	    r = rm_register_fd(fd, client.fd) ?: call(fd, request, argument, status_offset);

	close(fd);
	return r;
}

int rm_memory(struct rm_client client, enum route route, uint32_t parent, uint32_t handle,
	      uint64_t size)
{
	union block block = { .words = { client.handle, parent, handle } };
	struct rm_memory_params params = { .size = size };

	switch (route) {
	case ROUTE_class:
		return rm_alloc(client, parent, handle, CLASS_VIDEO_MEMORY, &params);
	case ROUTE_system:
		return rm_alloc(client, parent, handle, 0x3e, &params);
	case ROUTE_egm:
		return rm_alloc(client, parent, handle, 0x42, &params);
	case ROUTE_virtual:
		return rm_alloc(client, parent, handle, 0x50a0, &params);
	case ROUTE_class64:
		WORD(12) = CLASS_VIDEO_MEMORY;
		QUAD(16) = (uintptr_t)&params;
		return call(client.fd, RM_REQUEST(ESC_ALLOC, 48), &block, 40);
	case ROUTE_old_host:
	case ROUTE_old_pages:
		WORD(12) = route == ROUTE_old_host ? 0x3e : 0x71;
		QUAD(24) = user_pages();
		QUAD(32) = size - 1;
		WORD(48) = -1;
		return gpu_call(client, RM_REQUEST(0x27, 56), &block, 40);
	default:
		return heap_memory(client, route, parent, handle, size);
	}
}

int rm_free(struct rm_client client, uint32_t handle)
{
	uint32_t request[4] = { client.handle, 0, handle };

	return call(client.fd, RM_REQUEST(ESC_FREE, sizeof(request)), request, 12);
}

int rm_heap_free(struct rm_client client, uint32_t handle)
{
	uint32_t request[46] = { client.handle, 0, 3, [11] = handle, 1 };

	return call(client.fd, RM_REQUEST(0x4a, sizeof(request)), request, 20);
}

int rm_dup(struct rm_client client, uint32_t parent, uint32_t handle, uint32_t source_client,
	   uint32_t source)
{
	uint32_t request[7] = { client.handle, parent, handle, source_client, source };

	return call(client.fd, RM_REQUEST(ESC_DUP, sizeof(request)), request, 24);
}

int rm_export(struct rm_client client, uint32_t handle, int fd)
{
	uint32_t params[6] = { 1, 0, 0, handle, fd };

	return rm_control(client, 0x3d05, params, sizeof(params));
}

int rm_import(struct rm_client client, uint32_t parent, uint32_t handle, int fd)
{
	uint32_t params[5] = { fd, 1, parent, parent, handle };

	return rm_control(client, 0x3d06, params, sizeof(params));
}

int rm_export_two(struct rm_client client, uint32_t first, int fd, uint16_t index)
{
	uint32_t params[532] = {
		fd, 0, 8, [19] = first, first + 1, [531] = (uint32_t)index << 16 | 2
	};

	return rm_control(client, 0x3d0b, params, sizeof(params));
}

int rm_import_two(struct rm_client client, uint32_t parent, uint32_t first, int fd, uint16_t index)
{
	uint32_t params[163] = { fd, parent, first, first + 1, [162] = (uint32_t)index << 16 | 2 };

	return rm_control(client, 0x3d0c, params, sizeof(params));
}

int rm_dma_buf(struct rm_client client, uint32_t handle, uint64_t size)
{
	union block block = { .words = { -1, client.handle, 1, 1 } };

	QUAD(24) = size;
	WORD(32) = handle;
	return gpu_call(client, RM_REQUEST(0xd9, 2600), &block, 2592) ?: (int)WORD(0);
}

int rm_map(struct rm_client client, uint32_t handle, int fd)
{
	union block block = { .words = { client.handle, 0, handle } };

	QUAD(24) = 4096;
	WORD(48) = fd;
	return call(client.fd, RM_REQUEST(0x4e, 56), &block, 40);
}

int rm_register_fd(int fd, int control)
{
	return result_of(ioctl(fd, RM_REQUEST(0xc9, sizeof(control)), &control));
}

static long uvm_branch(void)
{
	int fd = (int)must(open("/sys/module/nvidia_uvm/version", O_RDONLY), "version");
	char text[16] = "";

	must(read(fd, text, sizeof(text) - 1), "version");
	close(fd);
	return strtol(text, NULL, 10);
}

int uvm_open(void)
{
	int fd = device_open("/dev/nvidia-uvm");
	uint64_t params[2] = {};

	succeeded(call(fd, 0x30000001, params, 8), "UVM_INITIALIZE");
	return fd;
}

int uvm_range(int fd, uint64_t base, uint64_t length)
{
	return call(fd, 73, (uint64_t[3]){ base, length }, 16);
}

int uvm_map(int fd, uint64_t base, uint64_t length, uint32_t client, uint32_t handle, uint8_t gpu)
{
	size_t tail = uvm_branch() < 550 ? 1176 : 9240;
	union block block = { .quads = { base, length } };

	WORD(24 + 12) = (uint32_t)gpu << 24;
	QUAD(tail) = 1;
	WORD(tail + 12) = client;
	WORD(tail + 16) = handle;
	return call(fd, 33, &block, tail + 20);
}

int uvm_unmap(int fd, uint64_t base, uint64_t length, uint8_t gpu)
{
	return call(fd, 66, (uint64_t[5]){ base, length, 0, (uint64_t)gpu << 56 }, 32);
}

int uvm_free(int fd, uint64_t base)
{
	return call(fd, 34, (uint64_t[3]){ base }, uvm_branch() < 590 ? 16 : 8);
}
