/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the nvidia module exports to nvidia_uvm. */
#pragma once

#include <linux/atomic.h>
#include <linux/cleanup.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "abi.h"

struct sim_memory;
struct sim_pages;

/* Takes a reference to a memory object, if its share policy admits the current process. */
u32 sim_memory_borrow(u32 client, u32 handle, struct sim_memory **ret);
void sim_memory_put(struct sim_memory *memory);

/* Zeroed pages, each allocated when it is first touched. */
struct sim_pages *sim_pages_new(void);
void sim_pages_put(struct sim_pages *pages);
/* Backs the area, from vm_pgoff on, and takes a reference for it. */
void sim_pages_map(struct sim_pages *pages, struct vm_area_struct *vma);

/* For a module that has vm_ops of its own. */
vm_fault_t sim_pages_fault(struct vm_fault *fault);
struct sim_pages *sim_pages_get(struct sim_pages *pages);

void sim_count_uvm_open(unsigned int minor);
void sim_count_uvm_mmap(void);
void sim_count_uvm_command(unsigned int command);

/* Writing "570.100.00" to the parameter makes the module pass for that version. */
#define SIM_VERSION_PARAMETER                                                              \
	static int version_set(const char *text, const struct kernel_param *unused)        \
	{                                                                                  \
		return strscpy((char *)THIS_MODULE->version, text, sizeof(NV_VERSION)) < 0 \
			       ? -EINVAL                                                   \
			       : 0;                                                        \
	}                                                                                  \
	module_param_call(pose_as, version_set, NULL, NULL, 0200)

#define UVM_INITIALIZE 0x30000001
#define UVM_DEINITIALIZE 0x30000002
#define UVM_LAST_COMMAND 75
#define UVM_MINORS 2
