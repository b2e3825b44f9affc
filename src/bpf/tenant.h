/* Which tenant a task belongs to. */
#pragma once

#include "bpf/guard.h"

/*
 * A roster slot, the bank that it was resolved in, and the depth of the cgroup that matched. A
 * decision carries one from start to end, so that a reload cannot give it half of each policy.
 */
typedef __u32 tenancy_t;

#define TENANCY_BANK_SHIFT TENANT_SLOT_BITS
#define TENANCY_LEVEL_SHIFT (TENANCY_BANK_SHIFT + 1)
#define TENANCY_BITS (TENANCY_LEVEL_SHIFT + 6)

static __always_inline tenancy_t tenancy_make(__u32 slot, __u32 bank, __u32 level)
{
	return slot | bank << TENANCY_BANK_SHIFT | level << TENANCY_LEVEL_SHIFT;
}

static __always_inline __u32 tenancy_slot(tenancy_t tenancy)
{
	return OPAQUE(tenancy) & ((1 << TENANT_SLOT_BITS) - 1);
}

static __always_inline __u32 tenancy_bank(tenancy_t tenancy)
{
	return OPAQUE(tenancy >> TENANCY_BANK_SHIFT) & 1;
}

static __always_inline __u32 tenancy_level(tenancy_t tenancy)
{
	return tenancy >> TENANCY_LEVEL_SHIFT;
}

/* The host's is all zeroes, which allows everything. */
static __always_inline const struct tenant_config *tenant_config(tenancy_t tenancy)
{
	return &banks[tenancy_bank(tenancy)].tenants[tenancy_slot(tenancy)];
}

static __always_inline enum action tenant_action(tenancy_t tenancy, enum check check)
{
	return tenant_config(tenancy)->actions[check];
}

/* One word, so that no reader sees half an entry: the rest of the id, a set bit, the tenancy. */
static __always_inline __u64 cgroup_cache_tag(__u64 id)
{
	return (id >> CGROUP_CACHE_BITS) << 1 | 1;
}

static __always_inline volatile __u64 *cgroup_cache_entry(__u32 bank, __u64 id)
{
	return &banks[OPAQUE(bank) & 1].cgroup_cache[id % (1 << CGROUP_CACHE_BITS)];
}

/*
 * Global functions are verified once for each program and not at each call. Before Linux 6.8 they
 * cannot take kernel pointers, so these and their like take addresses.
 */
tenancy_t tenant_of_cgroup(__u64 cgroup, __u32 bank);
tenancy_t tenant_of_task(__u64 task, __u32 bank);

/* The cgroup at the top of a container's subtree; 0 unless each container stands alone. */
__u64 tenant_container(__u64 cgroup, tenancy_t tenancy);

static __always_inline __u64 task_cgroup(struct task_struct *task)
{
	return (__u64)READ(task, cgroups, dfl_cgrp);
}

/* Whether a cgroup, known to have this tenancy, is within the boundary of the current task. */
static __always_inline bool tenant_includes(tenancy_t actor, tenancy_t other, __u64 cgroup)
{
	if (tenancy_slot(actor) != tenancy_slot(other))
		return false;
	return !tenant_config(actor)->per_container ||
	       tenant_container(task_cgroup(current), actor) == tenant_container(cgroup, other);
}

/* The hot path: direct loads and one cache line, unless this process may have left its cgroup. */
static __always_inline tenancy_t tenant_current(void)
{
	struct task_struct *task = current;
	const struct state *shared = state_get();
	__u32 bank = live_bank & 1;
	__u64 id = task->cgroups->dfl_cgrp->kn->id;
	__u64 entry = *cgroup_cache_entry(bank, id);
	tenancy_t tenancy = entry & ((1 << TENANCY_BITS) - 1);

	if (shared &&
	    (!shared->strays || !shared->stray_filter[(__u32)task->tgid % STRAY_FILTER_SIZE]) &&
	    entry >> TENANCY_BITS == cgroup_cache_tag(id) &&
	    (tenancy_slot(tenancy) || !banks[bank].container_tenant || !task->thread_pid->level))
		return tenancy;
	return tenant_of_task(bpf_get_current_task(), bank);
}
