/* The driver's own figures, from NVML where it is installed. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct nvml_use {
	uint32_t minor;
	uint32_t pid;
	uint64_t bytes;
};

/* A GPU, whose instances are -1, or one of its MIG devices. */
struct nvml_name {
	char uuid[96];
	int32_t minor, gpu_instance, compute_instance;
};

enum nvml_exit {
	NVML_DONE,
	NVML_ABSENT,
	NVML_FAILED,
};

/*
 * Starts a child that writes a struct nvml_use for each process and GPU to *ret_fd, and exits with
 * an enum nvml_exit. In the daemon itself, the library could hang it and would hold the driver
 * open.
 */
pid_t nvml_spawn(int *ret_fd);

/* The same, with a struct nvml_name for each GPU and MIG device. */
pid_t nvml_spawn_names(int *ret_fd);
