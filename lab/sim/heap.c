// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* VID_HEAP_CONTROL and RM_ALLOC_MEMORY, the two older routes to memory. */
#include <linux/pagemap.h>

#include "sim.h"

static u32 alloc(struct sim_file *file, u32 client, u32 parent_handle, u32 *handle, u32 class,
		 u64 *size)
{
	struct sim_object *parent;

	WRITE_ONCE(sim_stats.last_class, class);
	guard(mutex)(&rm_lock);
	return sim_object_find(file, client, parent_handle, &parent)
		       ?: sim_memory_alloc(parent, handle, sim_class_find(class), size);
}

/* The pages must exist, but are not pinned: no device will ever use them. */
static u32 alloc_user_pages(struct sim_file *file, u32 client, u32 parent, u32 *handle, u64 address,
			    u64 limit)
{
	u64 size = limit + 1;

	if (!PAGE_ALIGNED(address))
		return NV_ERR_NOT_SUPPORTED;
	if (!size)
		return NV_ERR_INVALID_LIMIT;
	if (fault_in_readable(u64_to_user_ptr(address), size))
		return NV_ERR_INVALID_ADDRESS;
	return alloc(file, client, parent, handle, NV01_MEMORY_SYSTEM_OS_DESCRIPTOR, &size);
}

static u32 heap_info(struct sim_file *file, u32 client, u32 device, u64 *ret_total, u64 *ret_free)
{
	struct sim_object *object;
	u32 status;

	guard(mutex)(&rm_lock);
	status = sim_object_find(file, client, device, &object);
	if (status)
		return status;
	if (!object->gpu)
		return NV_ERR_INVALID_OBJECT_PARENT;
	*ret_total = SIM_GPU_BYTES;
	*ret_free = sim_gpu_free_bytes(object->gpu);
	return NV_OK;
}

static u32 heap_class(u32 flags, u32 attr, u32 attr2)
{
	if (flags & NV_HEAP_FLAG_VIRTUAL)
		return NV50_MEMORY_VIRTUAL;
	if (attr2 & NV_HEAP_ATTR2_EGM)
		return NV_MEMORY_EXTENDED_USER;
	return attr & NV_HEAP_ATTR_LOCATION ? NV01_MEMORY_SYSTEM : NV01_MEMORY_LOCAL_USER;
}

static u32 heap_alloc(struct sim_file *file, const struct nv_heap *request, u32 *handle, u32 class,
		      struct nv_heap_extent *extent)
{
	u32 status = alloc(file, request->client, request->parent, handle, class, &extent->size);

	if (!status)
		extent->limit = extent->size - 1;
	return status;
}

/* The three allocating functions have the same fields, each at offsets of its own. */
#define HEAP_ALLOC(file, request, args)           \
	heap_alloc(file, request, &(args).memory, \
		   heap_class((args).flags, (args).attr, (args).attr2), &(args).extent)

u32 sim_heap(struct sim_file *file, struct nv_heap *request)
{
	switch (request->function) {
	case NV_HEAP_ALLOC_SIZE:
		return HEAP_ALLOC(file, request, request->by_size);
	case NV_HEAP_ALLOC_SIZE_RANGE:
		return HEAP_ALLOC(file, request, request->in_range);
	case NV_HEAP_ALLOC_TILED:
		request->tiled.extent.size = (u64)request->tiled.height * request->tiled.pitch;
		return HEAP_ALLOC(file, request, request->tiled);
	case NV_HEAP_ALLOC_OS_DESCRIPTOR:
		return alloc_user_pages(file, request->client, request->parent,
					&request->user_pages.memory, request->user_pages.address,
					request->user_pages.limit);
	case NV_HEAP_FREE:
		return sim_free(file, request->client, request->release.memory);
	case NV_HEAP_INFO:
		return heap_info(file, request->client, request->parent, &request->total,
				 &request->free);
	default:
		return NV_ERR_NOT_SUPPORTED;
	}
}

static u32 alloc_host_memory(struct sim_file *file, struct nv_alloc_memory *request)
{
	struct nv_new_object *new = &request->new;
	struct nv_map map = { .client = new->client,
			      .length = request->limit + 1,
			      .fd = request->fd };
	u32 status = alloc(file, new->client, new->parent, &new->object, new->class, &map.length);

	if (status)
		return status;
	/* This route also prepares the mapping, if the request names a file that can take it. */
	map.memory = new->object;
	if (!sim_map(file, &map))
		request->address = map.address;
	return NV_OK;
}

u32 sim_alloc_memory(struct sim_file *file, struct nv_alloc_memory *request)
{
	struct nv_new_object *new = &request->new;
	u64 total, free;
	u32 status;

	WRITE_ONCE(sim_stats.last_class, new->class);
	switch (new->class) {
	case NV01_MEMORY_SYSTEM:
		return alloc_host_memory(file, request);
	case NV01_MEMORY_SYSTEM_OS_DESCRIPTOR:
		return alloc_user_pages(file, new->client, new->parent, &new->object,
					request->address, request->limit);
	case NV01_MEMORY_LOCAL_USER:
		/* Not an allocation: it asks for the size of the heap. */
		status = heap_info(file, new->client, new->parent, &total, &free);
		if (!status)
			request->limit = total - 1;
		return status;
	case NV01_MEMORY_LOCAL_PRIVILEGED:
		return sim_alloc(file, new, 0);
	default:
		return NV_ERR_INVALID_CLASS;
	}
}
