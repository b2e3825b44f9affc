// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Counted memory. A GPU stays charged for an allocation until its last reference goes. */
#include "sim.h"

u64 sim_gpu_free_bytes(struct sim_gpu *gpu)
{
	return SIM_GPU_BYTES - atomic64_read(&gpu->used);
}

static void release(struct kref *refs)
{
	struct sim_memory *memory = container_of(refs, struct sim_memory, refs);

	if (memory->class->kind == SIM_VIDEO_MEMORY)
		atomic64_sub(memory->size, &memory->gpu->used);
	sim_usage_add(memory, -memory->size);
	sim_pages_put(memory->pages);
	kfree(memory);
}

void sim_memory_put(struct sim_memory *memory)
{
	if (memory)
		kref_put(&memory->refs, release);
}
EXPORT_SYMBOL(sim_memory_put);

static u64 granularity(enum sim_kind kind, u64 size)
{
	if (kind != SIM_VIDEO_MEMORY)
		return PAGE_SIZE;
	return size >= SZ_2M ? SZ_2M : PAGE_SIZE;
}

u32 sim_memory_alloc(struct sim_object *parent, u32 *handle, const struct sim_class *class,
		     u64 *size)
{
	enum sim_kind kind = class->kind;
	u64 granted = ALIGN(*size, granularity(kind, *size));
	struct sim_memory *memory;
	u32 status;

	if (parent->class->kind != SIM_DEVICE && parent->class->kind != SIM_SUBDEVICE)
		return NV_ERR_INVALID_OBJECT_PARENT;
	if (!*size)
		return NV_ERR_INVALID_ARGUMENT;
	/* Only a release can come between this check and the charge: both are under rm_lock. */
	if (granted < *size ||
	    (kind == SIM_VIDEO_MEMORY && granted > sim_gpu_free_bytes(parent->gpu)))
		return NV_ERR_NO_MEMORY;

	memory = kzalloc(sizeof(*memory), GFP_KERNEL);
	if (!memory)
		return NV_ERR_NO_MEMORY;
	kref_init(&memory->refs);
	memory->class = class;
	memory->gpu = parent->gpu;
	memory->size = granted;
	memory->payer = sim_caller_cgroup();
	sim_usage_add(memory, granted);
	if (kind == SIM_VIDEO_MEMORY)
		atomic64_add(granted, &parent->gpu->used);

	bool mappable = kind != SIM_ADDRESS_RANGE && kind != SIM_USER_PAGES;

	if (mappable)
		memory->pages = sim_pages_new();
	if (mappable && !memory->pages)
		status = NV_ERR_NO_MEMORY;
	else
		status = sim_object_new(parent, handle, class, parent->gpu, memory);
	sim_memory_put(memory);
	if (!status)
		*size = granted;
	return status;
}
