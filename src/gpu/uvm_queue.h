/* The queue in which NVIDIA's unified memory driver reports on one address space. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/rules.h"
#include "base/error.h"

/* X(id, name) */
#define UVM_TOTALS(X)                           \
	X(UVM_MIGRATIONS, "migrations")         \
	X(UVM_MIGRATED_BYTES, "migrated_bytes") \
	X(UVM_EVICTIONS, "evictions")           \
	X(UVM_EVICTED_BYTES, "evicted_bytes")   \
	X(UVM_THRASHING, "thrashing")           \
	X(UVM_FATAL_FAULTS, "fatal_faults")     \
	X(UVM_DROPPED, "dropped")

enum uvm_total {
	UVM_TOTALS(AS_ENUM) UVM_TOTAL_COUNT
};

struct uvm_tally {
	uint64_t totals[UVM_TOTAL_COUNT];

	/* Of the last fatal fault. */
	uint64_t address;
	const char *access, *reason;
	bool is_invalid_access; /* and not the driver's own trouble */
};

#define UVM_ENTRY_SIZE(v2) ((v2) ? 72 : 64)

void uvm_entry_tally(const uint8_t *entry, bool v2, struct uvm_tally *tally);

struct uvm_queue;

/*
 * uvm is the target's own descriptor of nvidia-uvm. The queue keeps that file open, and with it the
 * target's GPU memory. Fails with -EAGAIN if the file is not, or not yet, an address space.
 */
int uvm_queue_open(int uvm, uint32_t driver_version, struct uvm_queue **ret, struct error *error);
void uvm_queue_free(struct uvm_queue *queue);

/* Readable when the queue is half full. */
int uvm_queue_fd(const struct uvm_queue *queue);
void uvm_queue_drain(struct uvm_queue *queue, struct uvm_tally *tally);
