// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Address ranges of a UVM file. Memory mapped into one stays allocated after RM_FREE. */
#include "uvm.h"

/* A reservation, or with `memory` a mapping inside one. */
struct uvm_range {
	struct list_head link;
	struct uvm_span span;
	struct sim_memory *memory;
};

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
static u32 add(struct uvm_file *file, const struct uvm_span *span, struct sim_memory *memory)
{
	struct uvm_range *range = kmalloc(sizeof(*range), GFP_KERNEL);

	if (!range) {
		sim_memory_put(memory);
		return NV_ERR_NO_MEMORY;
	}
	range->span = *span;
	range->memory = memory;
	list_add(&range->link, &file->ranges);
	return NV_OK;
}

static void remove(struct uvm_range *range)
{
	sim_memory_put(range->memory);
	list_del(&range->link);
	kfree(range);
}

static void unmap(struct uvm_file *file, const struct uvm_span *span)
{
	struct uvm_range *range, *next;

	list_for_each_entry_safe(range, next, &file->ranges, link)
		if (range->memory && contains(span, &range->span))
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
	return find_overlap(file, params) ? NV_ERR_UVM_ADDRESS_IN_USE : add(file, params, NULL);
}

u32 uvm_api_map_external_allocation(struct uvm_file *file, void *params)
{
	const struct uvm_map_external *request = params;
	struct sim_memory *memory;
	u32 status;

	if (!is_reserved(file, &request->span))
		return NV_ERR_INVALID_ADDRESS;
	status = sim_memory_borrow(request->client, request->memory, &memory);
	if (status)
		return status;
	unmap(file, &request->span);
	return add(file, &request->span, memory);
}

u32 uvm_api_unmap_external(struct uvm_file *file, void *params)
{
	if (!is_reserved(file, params))
		return NV_ERR_INVALID_ADDRESS;
	unmap(file, params);
	return NV_OK;
}

/* The base alone names the range; a length of zero is accepted. */
u32 uvm_api_free(struct uvm_file *file, void *params)
{
	const struct uvm_span *span = params;
	struct uvm_range *range = find_overlap(file, &(struct uvm_span){ span->base, 1 });

	if (!range || range->span.base != span->base ||
	    (span->length && span->length != range->span.length))
		return NV_ERR_INVALID_ADDRESS;
	unmap(file, &range->span);
	remove(range);
	return NV_OK;
}

void uvm_ranges_free(struct uvm_file *file)
{
	struct uvm_range *range, *next;

	list_for_each_entry_safe(range, next, &file->ranges, link)
		remove(range);
}
