/* The GPU behind each bucket of the ledger, asked of the drivers when it is needed. */
#pragma once

#include <stdint.h>

#include "abi/ledger.h"

struct gpu_label {
	char device[16]; /* "nvidia0" or "renderD128" */
	int index;       /* as in gpu.devices */
	uint64_t memory; /* 0 if the driver does not tell */
};

struct inventory {
	struct gpu_label labels[BUCKET_UNKNOWN];
	int64_t expiry;
};

/* NULL if the bucket is no GPU, or the driver does not know it. */
const struct gpu_label *inventory_label(struct inventory *inventory, uint64_t bucket);

/* The bucket of /dev/nvidiaN, or -ENOENT. */
int inventory_nvidia_bucket(struct inventory *inventory, unsigned int minor);
