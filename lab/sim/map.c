// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* CPU mappings take two steps: RM_MAP_MEMORY ties memory to a fresh file, and mmap maps that. */
#include "sim.h"

u32 sim_map(struct sim_file *file, struct nv_map *request)
{
	struct file *target_file __free(fput) = sim_fget(request->fd);
	const struct sim_memory *memory;
	struct sim_object *object;
	struct sim_file *target;
	u32 status;

	guard(mutex)(&rm_lock);
	status = sim_object_find(file, request->client, request->memory, &object);
	if (status)
		return status;
	memory = object->memory;
	if (!memory || !memory->pages)
		return NV_ERR_NOT_SUPPORTED;
	if (!request->length || request->offset >= memory->size ||
	    request->length > memory->size - request->offset)
		return NV_ERR_INVALID_LIMIT;
	if (!target_file)
		return NV_ERR_INVALID_ARGUMENT;
	target = target_file->private_data;
	if (target->gpu && target->gpu != memory->gpu)
		return NV_ERR_INVALID_ARGUMENT;
	if (target->map_pages)
		return NV_ERR_STATE_IN_USE;

	target->map_offset = ALIGN_DOWN(request->offset, PAGE_SIZE);
	target->map_length = PAGE_ALIGN(request->offset + request->length) - target->map_offset;
	smp_store_release(&target->map_pages, sim_pages_get(memory->pages));
	/* Callers only hand this back to RM_UNMAP_MEMORY, and expect it not to be zero. */
	request->address = SZ_4G + request->offset;
	return NV_OK;
}

int nvidia_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct sim_file *state = file->private_data;
	struct sim_pages *pages = smp_load_acquire(&state->map_pages);

	atomic64_inc(&sim_stats.mmaps);
	if (!pages || vma->vm_pgoff)
		return -EINVAL;
	if (vma->vm_end - vma->vm_start > state->map_length)
		return -ENXIO;
	vma->vm_pgoff = state->map_offset >> PAGE_SHIFT;
	sim_pages_map(pages, vma);
	return 0;
}
