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
	struct uvm_tracker *tracker; /* on the tools node */
};

/* How every command on an address range begins. */
struct uvm_span {
	u64 base, length;
};

struct uvm_gpu_attributes {
	u8 uuid[16];
	u32 types[5];
};

/* UVM_MAP_EXTERNAL_ALLOCATION is a span, an offset, a list of GPUs and then this. */
struct uvm_map_tail {
	u64 gpu_count;
	s32 control_fd;
	u32 client, memory, status;
};

#define UVM_MAP_HEAD 24

/* uvm.c: the length of that list in the version that the module poses as. */
unsigned int uvm_max_gpus(void);
unsigned int uvm_branch(void);

/* NULL for a file of another driver. */
struct uvm_file *uvm_file_of(struct file *file);

/* uvm_tools.c */
u32 uvm_tools_init(struct uvm_file *file, void *params);
u32 uvm_tools_init_v2(struct uvm_file *file, void *params);
u32 uvm_tools_enable(struct uvm_file *file, void *params);
__poll_t uvm_tools_poll(struct file *file, struct poll_table_struct *table);
void uvm_tracker_free(struct uvm_tracker *tracker);

/* uvm_managed.c */
int uvm_mmap_entry(struct file *file, struct vm_area_struct *vma);

/* uvm_range.c. Probes attach to the calls of these, so their names and first argument are real. */
u32 uvm_api_create_external_range(void *params, struct uvm_file *file);
u32 uvm_api_map_external_allocation(void *params, struct uvm_file *file);
u32 uvm_api_unmap_external(void *params, struct uvm_file *file);
u32 uvm_api_free(void *params, struct uvm_file *file);
u32 uvm_api_register_gpu(void *params, struct uvm_file *file);
u32 uvm_api_register_gpu_va_space(void *params, struct uvm_file *file);
u32 uvm_api_register_channel(void *params, struct uvm_file *file);
u32 uvm_va_range_create_mmap(const struct uvm_file *file, const struct vm_area_struct *vma);
u32 uvm_api_create_range(struct uvm_file *file, void *params);
u32 uvm_api_check_span(struct uvm_file *file, void *params);
void uvm_ranges_free(struct uvm_file *file);
