/* Only one process at a time may change what is pinned. */
#pragma once

#include "base/error.h"

/* Returns a descriptor that holds the lock, -EBUSY if a daemon has it, or another negative errno.
 */
int lock_take(double wait_seconds, struct error *error);
