/* The figures of a gpu.quota record. */
#pragma once

#include "abi/event.h"
#include "gpu/inventory.h"

struct quota {
	enum memory_kind memory;
	const struct gpu_label *gpu; /* may be NULL */
	uint64_t requested, used, limit;
	int percent; /* of the whole GPU that the limit allows, rounded down; -1 if not known */
};

struct quota quota_of(const struct event_record *record, const struct gpu_label *gpu);
