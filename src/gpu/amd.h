/* AMD's GPUs, from KFD's topology in sysfs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "abi/gpu.h"

struct amd_gpu {
	uint32_t id;     /* KFD's gpu_id */
	uint32_t number; /* N of renderD(128 + N) */
	uint64_t memory;
};

size_t amd_gpus_read(struct amd_gpu gpus[static AMD_GPUS_MAX]);

/* Changes when GPUs or partitions do. */
uint64_t amd_topology_generation(void);
