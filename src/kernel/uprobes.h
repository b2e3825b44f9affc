/* The guard's probes in one library. They last only as long as the daemon. */
#pragma once

#include "abi/sighting.h"
#include "kernel/kernel.h"

struct uprobe_site {
	uint64_t offset; /* in the file */
	union entry_cookie cookie;
};

struct uprobes;

/* file is a descriptor of the library. pid is 0 for every process. */
int uprobes_place(const struct kernel *kernel, int file, pid_t pid, const struct uprobe_site *sites,
		  size_t count, struct uprobes **ret);

/* Returns at once: before Linux 6.6 each probe takes a grace period to remove. */
void uprobes_free(struct uprobes *uprobes);
