/* Checks of a GPU driver. Blocks are filled by byte offset, apart from the simulator's structs. */
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define MIB (1ULL << 20)
#define GIB (1ULL << 30)

#define U32(block, offset) (*(uint32_t *)((char *)(block) + (offset)))
#define U64(block, offset) (*(uint64_t *)((char *)(block) + (offset)))

/* Declares a zeroed block that is aligned for U64. */
#define BLOCK(name, size) _Alignas(8) char name[size] = { 0 }

struct session {
	int ctl, gpu;
	uint32_t client, device;
};

/* Prints one "ok" or "not ok" line. */
void expect(const char *name, long long got, long long want);

/* These return the driver's status, or a negative errno. */
long escape(int fd, unsigned int number, void *block, size_t size, size_t status_offset);
long rm_alloc(int fd, uint32_t client, uint32_t parent, uint32_t *handle, uint32_t class,
	      void *params);
long rm_free(int fd, uint32_t client, uint32_t handle);
long rm_control(int fd, uint32_t client, uint32_t object, uint32_t id, void *params, size_t size);
long uvm_command(int fd, unsigned int number, void *block, size_t status_offset);

/* Returns 0 or a negative errno. */
long plain_escape(int fd, unsigned int number, void *block, size_t size);

/* Opens the control node and a GPU, and makes a client and a device. */
struct session session_open(unsigned int minor);
void session_close(const struct session *session);
long video_alloc(const struct session *session, uint32_t handle, uint64_t size);

/* A value from /proc/driver/nvidia/sim, or -1. */
long long counter(const char *key);

/* What the real driver can do with no GPU. The simulator must give the same answers. */
void check_common(void);
/* What needs a device. */
void check_devices(void);
