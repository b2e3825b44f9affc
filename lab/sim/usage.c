// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The driver's own count of memory by cgroup, for tests to hold the guard's ledger against. */
#include <linux/cgroup.h>
#include <linux/seq_file.h>

#include "sim.h"

struct usage {
	atomic64_t device[SIM_GPUS], pinned;
};

/* Rows are never given up: a boot has few cgroups. */
static struct {
	u64 cgroup;
	struct usage usage;
} rows[64];

u64 sim_caller_cgroup(void)
{
	u64 id;

	rcu_read_lock();
	id = cgroup_id(task_dfl_cgroup(current));
	rcu_read_unlock();
	return id;
}

void sim_usage_add(const struct sim_memory *memory, s64 bytes)
{
	enum sim_kind kind = memory->class->kind;

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		cmpxchg64(&rows[i].cgroup, 0, memory->payer);
		if (rows[i].cgroup != memory->payer)
			continue;
		if (kind == SIM_VIDEO_MEMORY)
			atomic64_add(bytes, &rows[i].usage.device[memory->gpu->minor]);
		else if (kind == SIM_HOST_MEMORY || kind == SIM_USER_PAGES)
			atomic64_add(bytes, &rows[i].usage.pinned);
		return;
	}
}

int sim_usage_show(struct seq_file *out, void *unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(rows) && rows[i].cgroup; i++)
		seq_printf(out, "%llu %lld %lld %lld\n", rows[i].cgroup,
			   atomic64_read(&rows[i].usage.device[0]),
			   atomic64_read(&rows[i].usage.device[1]),
			   atomic64_read(&rows[i].usage.pinned));
	return 0;
}
