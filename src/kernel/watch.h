/* Notices when the inodes behind the protected paths are no longer the ones registered. */
#pragma once

#include "kernel/kernel.h"

struct watch;

struct watch *watch_new(const struct kernel_plan *plan);

/* True once for each change. */
bool watch_changed(struct watch *watch, const struct kernel_plan *plan);

void watch_free(struct watch *watch);
DEFINE_CLEANUP(struct watch *, watch_free)
