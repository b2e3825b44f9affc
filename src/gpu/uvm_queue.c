#include "gpu/uvm_queue.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "base/cleanup.h"

#define TOOLS_NODE "/dev/nvidia-uvm-tools"
#define ENTRIES 4096
#define NV_ERR_ILLEGAL_ACTION 0x16

enum {
	INIT_TRACKER = 56,
	ENABLE_EVENTS = 58,
	INIT_TRACKER_V2 = 76,
};

enum {
	TYPE_MIGRATION = 2,
	TYPE_FATAL_FAULT = 6,
	TYPE_THRASHING = 10,
	TYPE_EVICTION = 14,
	TYPE_COUNT = 64,
};

/* The driver pins these pages and writes to them. */
struct uvm_pages {
	uint32_t get_ahead, get_behind, put_ahead, put_behind;
	uint64_t dropped[TYPE_COUNT];
	_Alignas(4096) uint8_t entries[ENTRIES * UVM_ENTRY_SIZE(true)];
};

struct uvm_queue {
	int fd;
	bool v2;
	struct uvm_pages *pages;
	uint64_t dropped;
};

static uint64_t quad_at(const uint8_t *entry, size_t offset)
{
	uint64_t value;

	memcpy(&value, entry + offset, sizeof(value));
	return value;
}

#define NAME_IN(names, index) ((names)[(index) < ARRAY_SIZE(names) ? (index) : 0])

void uvm_entry_tally(const uint8_t *entry, bool v2, struct uvm_tally *tally)
{
	static const char *const accesses[] = { "unknown", "read", "write", "atomic", "prefetch" };
	static const char *const reasons[] = {
		"unknown",       "invalid address", "invalid permissions", "invalid fault type",
		"out of memory", "internal error",  "invalid operation",
	};

	switch (entry[0]) {
	case TYPE_MIGRATION:
		tally->totals[UVM_MIGRATIONS]++;
		tally->totals[UVM_MIGRATED_BYTES] += quad_at(entry, v2 ? 24 : 16);
		break;
	case TYPE_EVICTION:
		tally->totals[UVM_EVICTIONS]++;
		tally->totals[UVM_EVICTED_BYTES] += quad_at(entry, 24);
		break;
	case TYPE_THRASHING:
		tally->totals[UVM_THRASHING]++;
		break;
	case TYPE_FATAL_FAULT:
		tally->totals[UVM_FATAL_FAULTS]++;
		tally->address = quad_at(entry, 8);
		tally->access = NAME_IN(accesses, entry[2]);
		tally->reason = NAME_IN(reasons, entry[v2 ? 3 : 4]);
		tally->is_invalid_access =
			tally->reason == reasons[1] || tally->reason == reasons[2];
		break;
	default:
		break;
	}
}

/* Branches 550 and 555 are told the version after the status, and 560 before it. */
static int tracker_init(const struct uvm_queue *queue, int uvm, uint32_t branch)
{
	struct {
		uint64_t entries, count, control;
		uint32_t processor[5], fd, tail[4];
	} request = { (uintptr_t)queue->pages->entries, ENTRIES, (uintptr_t)queue->pages,
		      .fd = uvm };
	size_t status = branch == 560;

	request.tail[!status] = 1;
	if (ioctl(queue->fd, queue->v2 ? INIT_TRACKER_V2 : INIT_TRACKER, &request) < 0)
		return -errno;
	return (int)request.tail[status];
}

static int tracker_enable(const struct uvm_queue *queue)
{
	struct {
		uint64_t types;
		uint32_t status;
	} request = { .types = 1 << TYPE_MIGRATION | 1 << TYPE_FATAL_FAULT | 1 << TYPE_THRASHING |
			       1 << TYPE_EVICTION };

	return ioctl(queue->fd, ENABLE_EVENTS, &request) < 0 ? -errno : (int)request.status;
}

DEFINE_CLEANUP(struct uvm_queue *, uvm_queue_free)

int uvm_queue_open(int uvm, uint32_t driver_version, struct uvm_queue **ret, struct error *error)
{
	CLEANUP(uvm_queue_freep) struct uvm_queue *queue = calloc(1, sizeof(*queue));
	void *pages;
	int r;

	if (!queue)
		return error_set(error, -ENOMEM, "cannot make a queue: %m");
	queue->v2 = driver_version >= 570000;
	queue->fd = open(TOOLS_NODE, O_RDWR | O_CLOEXEC);
	if (queue->fd < 0)
		return error_set(error, -errno, "cannot open " TOOLS_NODE ": %m");

	/* Shared, or a fork would leave the driver with the other copy. */
	pages = mmap(NULL, sizeof(*queue->pages), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		return error_set(error, -errno, "cannot make a queue: %m");
	queue->pages = pages;

	r = tracker_init(queue, uvm, driver_version / 1000) ?: tracker_enable(queue);
	if (r < 0)
		return error_set(error, r, "the driver refuses an event queue: %m");
	if (r > 0)
		return error_set(error, r == NV_ERR_ILLEGAL_ACTION ? -EAGAIN : -EIO,
				 "the driver refuses an event queue with status %#x", r);
	*ret = TAKE_PTR(queue);
	return 0;
}

void uvm_queue_free(struct uvm_queue *queue)
{
	if (!queue)
		return;
	closep(&queue->fd);
	if (queue->pages)
		munmap(queue->pages, sizeof(*queue->pages));
	free(queue);
}

int uvm_queue_fd(const struct uvm_queue *queue)
{
	return queue->fd;
}

void uvm_queue_drain(struct uvm_queue *queue, struct uvm_tally *tally)
{
	struct uvm_pages *pages = queue->pages;
	uint32_t end = __atomic_load_n(&pages->put_behind, __ATOMIC_ACQUIRE) % ENTRIES;
	uint64_t dropped = 0;

	for (size_t at = pages->get_behind % ENTRIES; at != end; at = (at + 1) % ENTRIES)
		uvm_entry_tally(pages->entries + at * UVM_ENTRY_SIZE(queue->v2), queue->v2, tally);
	__atomic_store_n(&pages->get_ahead, end, __ATOMIC_RELEASE);
	__atomic_store_n(&pages->get_behind, end, __ATOMIC_RELEASE);

	for (int type = 0; type < TYPE_COUNT; type++)
		dropped += __atomic_load_n(&pages->dropped[type], __ATOMIC_RELAXED);
	tally->totals[UVM_DROPPED] += dropped - queue->dropped;
	queue->dropped = dropped;
}
