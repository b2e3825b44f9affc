/* gpu.device, for the open hook. */
#pragma once

#include "bpf/tenant.h"

/* Creating a device object needs an open nvidiaN, so this gate cannot be raced. */
static __always_inline bool gpu_is_off_limits(tenancy_t actor, __u32 rdev)
{
	__u64 minor = OPAQUE(rdev - (NVIDIA_MAJOR << MINOR_BITS));

	return minor < GPU_MINORS &&
	       !(tenant_config(actor)->gpu_devices[minor / 64] & 1ULL << minor % 64);
}

/* Reports it. Returns nonzero to refuse. */
int gpu_device_refuses(tenancy_t actor, __u64 file, enum event_op op);
