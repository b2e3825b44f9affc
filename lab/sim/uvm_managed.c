// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Managed memory, which is a mapping of a UVM file. */
#include "uvm.h"

static void uvm_vm_open_managed_entry(struct vm_area_struct *vma)
{
	sim_pages_get(vma->vm_private_data);
}

static void uvm_vm_close_managed_entry(struct vm_area_struct *vma)
{
	sim_pages_put(vma->vm_private_data);
}

static const struct vm_operations_struct operations = {
	.open = uvm_vm_open_managed_entry,
	.close = uvm_vm_close_managed_entry,
	.fault = sim_pages_fault,
};

int uvm_mmap_entry(struct file *file, struct vm_area_struct *vma)
{
	const struct uvm_file *state = file->private_data;
	struct sim_pages *pages;

	sim_count_uvm_mmap();
	if (READ_ONCE(state->role) != UVM_ADDRESS_SPACE)
		return -EBADFD;
	if (uvm_va_range_create_mmap(state, vma))
		return -EINVAL;
	pages = sim_pages_new();
	if (!pages)
		return -ENOMEM;
	sim_pages_map(pages, vma);
	sim_pages_put(pages);
	vma->vm_ops = &operations;

	/* A child gets no managed memory. The cast serves kernels on either side of 6.3. */
	*(vm_flags_t *)&vma->vm_flags |= VM_DONTCOPY;
	return 0;
}
