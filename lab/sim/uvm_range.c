// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Address ranges of a UVM file. Memory mapped into one stays allocated after RM_FREE. */
#include "uvm.h"

/* A reservation, or with `memory` a mapping inside one. */
struct uvm_range {
	struct list_head link;
	struct uvm_span span;
	struct sim_memory *memory;
	/* A bit for each GPU that it is mapped on. */
	u32 gpus;
};

#define ALL_GPUS (~0U)

static u32 gpu_bit(const u8 *uuid)
{
	return BIT(uuid[15] % 32);
}

static bool is_valid(const struct uvm_span *span)
{
	return span->base && span->length && PAGE_ALIGNED(span->base | span->length) &&
	       span->base + span->length > span->base;
}

static bool contains(const struct uvm_span *outer, const struct uvm_span *inner)
{
	return outer->base <= inner->base &&
	       inner->base + inner->length <= outer->base + outer->length;
}

/* Reservations never overlap each other, so one that contains the span is the only result. */
static struct uvm_range *find_overlap(struct uvm_file *file, const struct uvm_span *span)
{
	struct uvm_range *range;

	list_for_each_entry(range, &file->ranges, link)
		if (!range->memory && range->span.base < span->base + span->length &&
		    span->base < range->span.base + range->span.length)
			return range;
	return NULL;
}

static bool is_reserved(struct uvm_file *file, const struct uvm_span *span)
{
	const struct uvm_range *range = is_valid(span) ? find_overlap(file, span) : NULL;

	return range && contains(&range->span, span);
}

/* Takes over the reference to memory. */
static u32 add(struct uvm_file *file, const struct uvm_span *span, struct sim_memory *memory,
	       u32 gpus)
{
	struct uvm_range *range = kmalloc(sizeof(*range), GFP_KERNEL);

	if (!range) {
		sim_memory_put(memory);
		return NV_ERR_NO_MEMORY;
	}
	range->span = *span;
	range->memory = memory;
	range->gpus = gpus;
	list_add(&range->link, &file->ranges);
	return NV_OK;
}

static void remove(struct uvm_range *range)
{
	sim_memory_put(range->memory);
	list_del(&range->link);
	kfree(range);
}

static void unmap(struct uvm_file *file, const struct uvm_span *span, u32 gpus)
{
	struct uvm_range *range, *next;

	list_for_each_entry_safe(range, next, &file->ranges, link)
		if (range->memory && contains(span, &range->span) && !(range->gpus &= ~gpus))
			remove(range);
}

u32 uvm_api_check_span(struct uvm_file *file, void *params)
{
	return is_valid(params) ? NV_OK : NV_ERR_INVALID_ADDRESS;
}

u32 uvm_api_create_range(struct uvm_file *file, void *params)
{
	if (!is_valid(params))
		return NV_ERR_INVALID_ADDRESS;
	return find_overlap(file, params) ? NV_ERR_UVM_ADDRESS_IN_USE : add(file, params, NULL, 0);
}

u32 uvm_api_map_external_allocation(void *params, struct uvm_file *file)
{
	const struct uvm_gpu_attributes *list = params + UVM_MAP_HEAD;
	const struct uvm_map_tail *request = (const void *)(list + uvm_max_gpus());
	u32 gpus = 0;
	struct sim_memory *memory;
	u32 status;

	if (!is_reserved(file, params))
		return NV_ERR_INVALID_ADDRESS;
	status = sim_memory_borrow(request->client, request->memory, &memory);
	if (status)
		return status;
	for (size_t i = 0; i < request->gpu_count && i < uvm_max_gpus(); i++)
		gpus |= gpu_bit(list[i].uuid);
	unmap(file, params, gpus);
	return add(file, params, memory, gpus);
}

u32 uvm_api_unmap_external(void *params, struct uvm_file *file)
{
	if (!is_reserved(file, params))
		return NV_ERR_INVALID_ADDRESS;
	unmap(file, params, gpu_bit(params + sizeof(struct uvm_span)));
	return NV_OK;
}

/* The base alone names the range; a length of zero is accepted, and from 590 there is none. */
u32 uvm_api_free(void *params, struct uvm_file *file)
{
	const struct uvm_span *span = params;
	struct uvm_range *range = find_overlap(file, &(struct uvm_span){ span->base, 1 });

	if (!range || range->span.base != span->base ||
	    (uvm_branch() < 590 && span->length && span->length != range->span.length))
		return NV_ERR_INVALID_ADDRESS;
	unmap(file, &range->span, ALL_GPUS);
	remove(range);
	return NV_OK;
}

void uvm_ranges_free(struct uvm_file *file)
{
	struct uvm_range *range, *next;

	list_for_each_entry_safe(range, next, &file->ranges, link)
		remove(range);
}

u32 uvm_api_create_external_range(void *params, struct uvm_file *file)
{
	return uvm_api_create_range(file, params);
}

/* Each names an object of a client, which is taken on trust. */
u32 uvm_api_register_gpu(void *params, struct uvm_file *file)
{
	return NV_OK;
}

u32 uvm_api_register_gpu_va_space(void *params, struct uvm_file *file)
{
	return NV_OK;
}

u32 uvm_api_register_channel(void *params, struct uvm_file *file)
{
	return NV_OK;
}

/* Managed memory: shared, writable, and at an offset equal to its address. */
u32 uvm_va_range_create_mmap(const struct uvm_file *file, const struct vm_area_struct *vma)
{
	const vm_flags_t required = VM_SHARED | VM_READ | VM_WRITE;

	return vma->vm_start == vma->vm_pgoff << PAGE_SHIFT &&
			       (vma->vm_flags & required) == required
		       ? NV_OK
		       : NV_ERR_INVALID_ARGUMENT;
}
