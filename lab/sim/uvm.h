/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The simulated nvidia_uvm module. */
#pragma once

#include "shared.h"

enum uvm_role {
	UVM_FRESH,
	UVM_ADDRESS_SPACE,
	UVM_MM_HOLDER
};

struct uvm_file {
	/* Held while a command runs. mmap does without: it only reads the role, which is set once.
	 */
	struct mutex lock;
	enum uvm_role role;
	u64 flags, last_range_group;
	struct list_head ranges;
};

/* How every command on an address range begins. */
struct uvm_span {
	u64 base, length;
};

struct uvm_map_external {
	struct uvm_span span;
	u64 offset;
	u8 gpu_attributes[1152];
	u64 gpu_count;
	s32 control_fd;
	u32 client, memory, status;
};
static_assert(sizeof(struct uvm_map_external) == 1200);

/* uvm_range.c */
u32 uvm_api_create_range(struct uvm_file *file, void *params);
u32 uvm_api_map_external_allocation(struct uvm_file *file, void *params);
u32 uvm_api_unmap_external(struct uvm_file *file, void *params);
u32 uvm_api_free(struct uvm_file *file, void *params);
u32 uvm_api_check_span(struct uvm_file *file, void *params);
void uvm_ranges_free(struct uvm_file *file);
