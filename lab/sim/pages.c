// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The pages behind CPU mappings. Only those that are touched exist, so 80 GiB costs nothing. */
#include <linux/version.h>

#include "sim.h"

struct sim_pages {
	struct kref refs;
	struct xarray table;
};

struct sim_pages *sim_pages_new(void)
{
	struct sim_pages *pages = kmalloc(sizeof(*pages), GFP_KERNEL);

	if (pages) {
		kref_init(&pages->refs);
		xa_init(&pages->table);
	}
	return pages;
}
EXPORT_SYMBOL(sim_pages_new);

struct sim_pages *sim_pages_get(struct sim_pages *pages)
{
	kref_get(&pages->refs);
	return pages;
}
EXPORT_SYMBOL(sim_pages_get);

static void release(struct kref *refs)
{
	struct sim_pages *pages = container_of(refs, struct sim_pages, refs);
	unsigned long index;
	struct page *page;

	xa_for_each(&pages->table, index, page)
		put_page(page);
	xa_destroy(&pages->table);
	kfree(pages);
}

void sim_pages_put(struct sim_pages *pages)
{
	if (pages)
		kref_put(&pages->refs, release);
}
EXPORT_SYMBOL(sim_pages_put);

vm_fault_t sim_pages_fault(struct vm_fault *fault)
{
	struct sim_pages *pages = fault->vma->vm_private_data;
	struct page *page;

	while (!(page = xa_load(&pages->table, fault->pgoff))) {
		page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
		if (!page)
			return VM_FAULT_OOM;

		/* -EBUSY means that another thread's fault came first. */
		int error = xa_insert(&pages->table, fault->pgoff, page, GFP_KERNEL);

		if (error)
			put_page(page);
		if (error == -ENOMEM)
			return VM_FAULT_OOM;
	}
	get_page(page);
	fault->page = page;
	return 0;
}
EXPORT_SYMBOL(sim_pages_fault);

static void area_open(struct vm_area_struct *vma)
{
	sim_pages_get(vma->vm_private_data);
}

static void area_close(struct vm_area_struct *vma)
{
	sim_pages_put(vma->vm_private_data);
}

static const struct vm_operations_struct area_operations = {
	.open = area_open,
	.close = area_close,
	.fault = sim_pages_fault,
};

void sim_pages_map(struct sim_pages *pages, struct vm_area_struct *vma)
{
	const vm_flags_t flags = VM_DONTEXPAND | VM_DONTDUMP;

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
	vm_flags_set(vma, flags);
#else
	vma->vm_flags |= flags;
#endif
	vma->vm_private_data = sim_pages_get(pages);
	vma->vm_ops = &area_operations;
}
EXPORT_SYMBOL(sim_pages_map);
