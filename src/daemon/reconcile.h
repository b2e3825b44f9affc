/* Adds to the ledger what only NVML sees: the driver's own allocations, and older processes. */
#pragma once

#include <event2/event.h>

#include "gpu/inventory.h"
#include "kernel/kernel.h"

struct reconciler;

struct reconciler *reconciler_new(struct event_base *base, struct kernel *kernel,
				  struct inventory *inventory);
void reconciler_free(struct reconciler *reconciler);

/* Once a second. NVML is asked only while wanted. */
void reconciler_tick(struct reconciler *reconciler, bool wanted);

/* Asks again at the next tick. */
void reconciler_hurry(struct reconciler *reconciler);

/* "unused", "absent", "failed" or "reconciled". */
const char *reconciler_state(const struct reconciler *reconciler);
