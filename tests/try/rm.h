/* A minimal client of NVIDIA's resource manager, written from the driver's ABI. */
#pragma once

#include <stdint.h>
#include <sys/ioctl.h>

#define RM_REQUEST(number, size) _IOC(_IOC_READ | _IOC_WRITE, 'F', number, size)

enum {
	ESC_FREE = 0x29,
	ESC_CONTROL = 0x2a,
	ESC_ALLOC = 0x2b,
	ESC_DUP = 0x34,
	ESC_XFER = 0xd3,
};

enum {
	CLASS_CLIENT = 0x41,
};

struct rm_alloc {
	uint32_t client, parent, object, class;
	void *params;
	uint32_t params_size, status;
};

struct rm_control {
	uint32_t client, object, id, flags;
	void *params;
	uint32_t params_size, status;
};

struct rm_client {
	int fd;
	uint32_t handle;
};

int device_open(const char *path);

/* Exits if the driver makes none. */
struct rm_client rm_client_new(void);
