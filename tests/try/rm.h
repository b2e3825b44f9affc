/*
 * A minimal client of NVIDIA's driver, written from its ABI and sharing nothing with the guard.
 * Each call returns 0, -errno, or -EPROTO if the driver gave a status.
 */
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
	CLASS_VIDEO_MEMORY = 0x40,
	CLASS_CLIENT = 0x41,
	CLASS_DEVICE = 0x80,
	CLASS_SUBDEVICE = 0x2080,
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

struct rm_memory_params {
	uint32_t head[16];
	uint64_t size, alignment, offset, limit, tail[4];
};

struct rm_client {
	int fd;
	uint32_t handle;
};

/* The ways to ask for memory. Those from ROUTE_SYSTEM on give host memory, and the last two none.
 */
#define ROUTES(X)                          \
	X(class)        /* NVOS21 */       \
	X(class64)      /* NVOS64 */       \
	X(heap)         /* function 2 */   \
	X(range)        /* function 14 */  \
	X(tiled)        /* function 6 */   \
	X(system)       /* class 0x3e */   \
	X(egm)          /* class 0x42 */   \
	X(heap_host)    /* function 2 */   \
	X(heap_pages)   /* function 27 */  \
	X(old_host)     /* ALLOC_MEMORY */ \
	X(old_pages)    /* ALLOC_MEMORY */ \
	X(virtual)      /* class 0x50a0 */ \
	X(heap_virtual) /* function 2 */
#define AS_ROUTE(name) ROUTE_##name,

enum route {
	ROUTES(AS_ROUTE) ROUTE_COUNT
};

int device_open(const char *path);
int gpu_open(unsigned int minor);

/* Each exits if the driver makes none. */
struct rm_client rm_client_new(void);
struct rm_client rm_client_on(int fd);

/* Tells the driver to let any process duplicate the client's objects. */
int rm_share_with_all(struct rm_client client);

int rm_alloc(struct rm_client client, uint32_t parent, uint32_t handle, uint32_t class,
	     void *params);
int rm_control(struct rm_client client, uint32_t id, void *params, uint32_t size);
int rm_device(struct rm_client client, uint32_t handle, uint32_t instance);
int rm_memory(struct rm_client client, enum route route, uint32_t parent, uint32_t handle,
	      uint64_t size);
int rm_free(struct rm_client client, uint32_t handle);
int rm_heap_free(struct rm_client client, uint32_t handle);
int rm_dup(struct rm_client client, uint32_t parent, uint32_t handle, uint32_t source_client,
	   uint32_t source);
int rm_export(struct rm_client client, uint32_t handle, int fd);
int rm_import(struct rm_client client, uint32_t parent, uint32_t handle, int fd);

/* Two consecutive handles, at this index of the file. */
int rm_export_two(struct rm_client client, uint32_t first, int fd, uint16_t index);
int rm_import_two(struct rm_client client, uint32_t parent, uint32_t first, int fd, uint16_t index);

/* Returns a descriptor. */
int rm_dma_buf(struct rm_client client, uint32_t handle, uint64_t size);
int rm_map(struct rm_client client, uint32_t handle, int fd);
int rm_register_fd(int fd, int control);

/* In the layouts of the loaded version. */
int uvm_open(void);
int uvm_range(int fd, uint64_t base, uint64_t length);
int uvm_map(int fd, uint64_t base, uint64_t length, uint32_t client, uint32_t handle, uint8_t gpu);
int uvm_unmap(int fd, uint64_t base, uint64_t length, uint8_t gpu);
int uvm_free(int fd, uint64_t base);
