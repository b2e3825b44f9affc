/* Resolves cgroups and tasks to tenants, with no help from the daemon. */
#include "bpf/tenant.h"
#include "bpf/name.h"

#define CONTAINER_ID_LEN 64

char LICENSE[] SEC("license") = "Dual MIT/GPL";

struct bank banks[BANKS];
volatile __u32 live_bank;
struct process_id daemon_id;
volatile __u32 unknown_zero;

struct descent {
	struct name_value value;
	struct cgroup *cgroup;
	tenancy_t found;
	__u32 in_trie;
};

static __always_inline struct cgroup *cgroup_ancestor(struct cgroup *cgroup, __u32 level)
{
	__u64 ancestors = (__u64)cgroup + bpf_core_field_offset(struct cgroup, ancestors);

	return (struct cgroup *)read_word((struct cgroup **)ancestors + level);
}

static long stop_unless_hex(__u32 index, void *context)
{
	const char *id = *(const char **)context;
	char c = 0;

	bpf_probe_read_kernel(&c, 1, id + index);
	return !((c >= '0' && c <= '9') || (c >= 'a' && c <= 'f'));
}

/* Runtimes name a container's cgroup ID, or PREFIX-ID.scope under systemd. */
__noinline int name_is_container(__u64 name)
{
	char text[96];
	long len = bpf_probe_read_kernel_str(text, sizeof(text), (void *)name) - 1;

	bpf_probe_read_kernel_str(text, 7, (void *)(name + len - 6));
	if (bpf_strncmp(text, 7, ".scope") == 0)
		len -= 6;
	if (len < CONTAINER_ID_LEN)
		return false;
	name += len - CONTAINER_ID_LEN;

	/* The monitor of podman and CRI-O has a scope with the container's id in its name. */
	bpf_probe_read_kernel_str(text, 8, (void *)(name - 7));
	if (len >= CONTAINER_ID_LEN + 7 && bpf_strncmp(text, 8, "conmon-") == 0)
		return false;
	return bpf_loop(CONTAINER_ID_LEN + 1, stop_unless_hex, &name, 0) > CONTAINER_ID_LEN;
}

/* The deepest match wins: the daemon leaves out each entry that an earlier one shadows. */
static long descend(__u32 index, void *context)
{
	struct descent *walk = context;
	__u32 bank = tenancy_bank(walk->found), level = index + 1;
	__u64 name = (__u64)READ(cgroup_ancestor(walk->cgroup, level), kn, name);

	walk->in_trie = walk->in_trie && name_find(walk->value.node, name, &walk->value);
	if (walk->in_trie) {
		if (walk->value.tenant)
			walk->found = tenancy_make(walk->value.tenant, bank, level);
		return 0;
	}

	if (tenancy_slot(walk->found) || !banks[bank].container_tenant)
		return 1;
	if (!name_is_container(name))
		return 0;
	walk->found = tenancy_make(banks[bank].container_tenant, bank, level);
	return 1;
}

/* Cgroup v2 has no rename and does not reuse ids, so an answer holds for as long as its bank. */
__noinline tenancy_t tenant_of_cgroup(__u64 cgroup, __u32 bank)
{
	struct descent walk = { .cgroup = (struct cgroup *)cgroup, .in_trie = true };
	__u64 id = READ((struct cgroup *)cgroup, kn, id);
	__u64 entry = *cgroup_cache_entry(bank, id);
	__u32 depth;

	if (entry >> TENANCY_BITS == cgroup_cache_tag(id))
		return entry & ((1 << TENANCY_BITS) - 1);

	bank = OPAQUE(bank) & 1;
	depth = READ((struct cgroup *)cgroup, level);
	walk.value.node = NODE_IN_BANK(bank, NODE_CGROUPS);
	walk.found = tenancy_make(banks[bank].root_tenant, bank, 0);
	bpf_loop(depth < PATH_DEPTH_MAX ? depth : PATH_DEPTH_MAX, descend, &walk, 0);

	/* A sleepable caller holds no RCU lock: cache nothing if the cgroup was freed meanwhile. */
	if (id == READ((struct cgroup *)cgroup, kn, id))
		*cgroup_cache_entry(bank, id) = cgroup_cache_tag(id) << TENANCY_BITS | walk.found;
	return walk.found;
}

__noinline tenancy_t tenant_of_task(__u64 address, __u32 bank)
{
	struct task_struct *task = (struct task_struct *)address;
	const struct state *shared = state_get();
	__u64 cgroup = task_cgroup(task);
	tenancy_t tenancy;
	__u32 level;

	/* The cgroup is read first, since a process gets its stray entry before it moves. */
	bank = OPAQUE(bank) & 1;
	if (shared && shared->strays) {
		struct process_id id = task_process_id(task);
		const struct stray *stray = bpf_map_lookup_elem(&strays, &id);

		tenancy = tenancy_make(stray ? stray->tenant : 0, bank, 0);
		if (stray && tenant_config(tenancy)->serial == stray->serial)
			return tenancy;
	}

	tenancy = tenant_of_cgroup(cgroup, bank);
	if (tenancy_slot(tenancy) || !banks[bank].container_tenant)
		return tenancy;

	/* Plain runc and crun take any name for a container, but give it a PID namespace. */
	level = READ((struct cgroup *)cgroup, level);
	if (level && level <= PATH_DEPTH_MAX && READ(task, thread_pid, level))
		return tenancy_make(banks[bank].container_tenant, bank, level);
	return tenancy;
}

__noinline __u64 tenant_container(__u64 cgroup, tenancy_t tenancy)
{
	if (!tenant_config(tenancy)->per_container)
		return 0;
	return (__u64)cgroup_ancestor((struct cgroup *)cgroup, tenancy_level(tenancy));
}
