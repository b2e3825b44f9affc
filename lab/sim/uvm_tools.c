// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The event queues of nvidia-uvm-tools. With no GPU to cause them, a parameter raises the events.
 */
#include <linux/poll.h>
#include <linux/vmalloc.h>

#include "uvm.h"

enum {
	MIGRATION = 2,
	FATAL_FAULT = 6,
	THRASHING = 10,
	EVICTION = 14
};

struct pinned {
	void *address;
	struct page **pages;
	int count;
};

struct control {
	u32 get_ahead, get_behind, put_ahead, put_behind;
	u64 dropped[64];
};

struct uvm_tracker {
	struct list_head list;
	struct file *target;
	struct pinned entries, control;
	u32 count, entry_size;
	u64 types;
	wait_queue_head_t waiters;
};

struct tracker_params {
	u64 entries, count, control;
	u8 processor[16];
	u32 all_processors, fd;
};

union entry {
	u8 bytes[72];
	struct {
		u8 type, cause, source, destination;
		u64 address, size;
	} migration;
	struct {
		u8 type, cause;
		u16 padding, source, destination;
		s32 source_node, destination_node;
		u64 address, size;
	} migration_v2;
	struct {
		u8 type, kind, access, processor, reason;
		u64 address;
	} fatal;
	struct {
		u8 type, kind, access, reason;
		u16 processor;
		u64 address;
	} fatal_v2;
	struct {
		u8 type;
		u64 out, in, size;
	} eviction;
};

static DEFINE_MUTEX(trackers_lock);
static LIST_HEAD(trackers);

static void unpin(struct pinned *pinned)
{
	if (pinned->address)
		vunmap(pinned->address);
	if (pinned->count > 0)
		unpin_user_pages(pinned->pages, pinned->count);
	kfree(pinned->pages);
}

static bool pin(struct pinned *pinned, u64 address, u64 size)
{
	int count = DIV_ROUND_UP(size, PAGE_SIZE);

	pinned->pages = kcalloc(count, sizeof(*pinned->pages), GFP_KERNEL);
	if (pinned->pages)
		pinned->count = pin_user_pages_fast(address, count, FOLL_WRITE, pinned->pages);
	if (pinned->count == count)
		pinned->address = vmap(pinned->pages, count, VM_MAP, PAGE_KERNEL);
	return pinned->address;
}

void uvm_tracker_free(struct uvm_tracker *tracker)
{
	if (!tracker)
		return;
	scoped_guard(mutex, &trackers_lock) list_del(&tracker->list);
	unpin(&tracker->entries);
	unpin(&tracker->control);
	fput(tracker->target);
	kfree(tracker);
}

static u32 tracker_create(struct uvm_file *file, const struct tracker_params *params,
			  u32 entry_size)
{
	struct file *target __free(fput) = fget(params->fd);
	struct uvm_tracker *tracker;

	if (!target || !uvm_file_of(target))
		return NV_ERR_INSUFFICIENT_PERMISSIONS;
	if (uvm_file_of(target)->role != UVM_ADDRESS_SPACE)
		return NV_ERR_ILLEGAL_ACTION;
	if (file->tracker || params->count < 2 || params->count > SZ_64K ||
	    !is_power_of_2(params->count))
		return NV_ERR_INVALID_ARGUMENT;
	tracker = kzalloc(sizeof(*tracker), GFP_KERNEL);
	if (!tracker)
		return NV_ERR_NO_MEMORY;
	tracker->target = no_free_ptr(target);
	tracker->count = params->count;
	tracker->entry_size = entry_size;
	init_waitqueue_head(&tracker->waiters);
	scoped_guard(mutex, &trackers_lock) list_add(&tracker->list, &trackers);
	if (!pin(&tracker->entries, params->entries, params->count * entry_size) ||
	    !pin(&tracker->control, params->control, sizeof(struct control))) {
		uvm_tracker_free(tracker);
		return NV_ERR_INVALID_ARGUMENT;
	}
	file->tracker = tracker;
	return NV_OK;
}

u32 uvm_tools_init(struct uvm_file *file, void *params)
{
	return tracker_create(file, params, 64);
}

u32 uvm_tools_init_v2(struct uvm_file *file, void *params)
{
	return uvm_branch() < 570 ? NV_ERR_NOT_SUPPORTED : tracker_create(file, params, 72);
}

u32 uvm_tools_enable(struct uvm_file *file, void *params)
{
	if (!file->tracker)
		return NV_ERR_INVALID_ARGUMENT;
	file->tracker->types |= *(u64 *)params;
	return NV_OK;
}

static u32 tracker_used(const struct uvm_tracker *tracker)
{
	const struct control *control = tracker->control.address;

	return (READ_ONCE(control->put_behind) - READ_ONCE(control->get_behind)) % tracker->count;
}

__poll_t uvm_tools_poll(struct file *file, poll_table *table)
{
	struct uvm_tracker *tracker = ((struct uvm_file *)file->private_data)->tracker;

	if (!tracker)
		return EPOLLERR;
	poll_wait(file, &tracker->waiters, table);
	return tracker_used(tracker) >= tracker->count / 2 ? EPOLLIN : 0;
}

static void tracker_add(struct uvm_tracker *tracker, u8 type, u64 address, u64 size)
{
	const u8 write = 2, invalid_address = 1;
	struct control *control = tracker->control.address;
	u32 put = READ_ONCE(control->put_behind) % tracker->count;
	bool v2 = tracker->entry_size == 72;
	union entry entry;

	if (tracker_used(tracker) == tracker->count - 1) {
		control->dropped[type]++;
		return;
	}
	memset(&entry, 0, sizeof(entry));
	if (type == MIGRATION && v2)
		entry.migration_v2 = (typeof(entry.migration_v2)){ .address = address, size };
	else if (type == MIGRATION)
		entry.migration = (typeof(entry.migration)){ .address = address, size };
	else if (type == FATAL_FAULT && v2)
		entry.fatal_v2 =
			(typeof(entry.fatal_v2)){ 0, 1, write, invalid_address, 2, address };
	else if (type == FATAL_FAULT)
		entry.fatal = (typeof(entry.fatal)){ 0, 1, write, 2, invalid_address, address };
	else if (type == EVICTION)
		entry.eviction = (typeof(entry.eviction)){ .out = address, .size = size };
	entry.bytes[0] = type;

	memcpy(tracker->entries.address + put * tracker->entry_size, &entry, tracker->entry_size);
	control->put_ahead = (put + 1) % tracker->count;
	smp_store_release(&control->put_behind, control->put_ahead);
	if (tracker_used(tracker) >= tracker->count / 2)
		wake_up_all(&tracker->waiters);
}

/* "TYPE ADDRESS SIZE COUNT" happens in every address space. */
static int event_set(const char *text, const struct kernel_param *unused)
{
	struct uvm_tracker *tracker;
	unsigned int type, count;
	u64 address, size;

	if (sscanf(text, "%u %llx %llu %u", &type, &address, &size, &count) != 4 || type >= 64)
		return -EINVAL;
	guard(mutex)(&trackers_lock);
	list_for_each_entry(tracker, &trackers, list)
		for (unsigned int i = 0; i < count && (tracker->types & BIT_ULL(type)); i++)
			tracker_add(tracker, type, address, size);
	return 0;
}
module_param_call(event, event_set, NULL, NULL, 0200);
