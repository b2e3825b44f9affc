/* The daemon's view of the ledger. */
#include <string.h>

#include "base/clock.h"
#include "kernel/internal.h"

void kernel_usage_visit(const struct kernel *kernel, usage_visitor *visit, void *context)
{
	int map = bpf_map__fd(kernel->bpf->maps.usages);
	struct boundary key, next;
	struct usage usage;
	int r = bpf_map_get_next_key(map, NULL, &next);

	/* The next key comes first, since the visitor may forget this one. */
	while (r == 0) {
		key = next;
		r = bpf_map_get_next_key(map, &key, &next);
		if (bpf_map_lookup_elem(map, &key, &usage) == 0)
			visit(context, &key, &usage);
	}
}

void kernel_usage_forget(const struct kernel *kernel, const struct boundary *boundary)
{
	bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.usages), boundary);
	bpf_map_delete_elem(bpf_map__fd(kernel->bpf->maps.faults), boundary);
}

bool kernel_boundary_is_live(const struct kernel *kernel, const struct boundary *boundary)
{
	const struct bank *bank = &kernel->bpf->bss->banks[kernel->bpf->bss->live_bank];

	return boundary->tenant < ROSTER_SLOTS &&
	       bank->tenants[boundary->tenant].serial == boundary->serial;
}

const struct policy_tenant *kernel_tenant_of(const struct kernel *kernel,
					     const struct policy *policy,
					     const struct boundary *boundary)
{
	const struct bank *bank = &kernel->bpf->bss->banks[kernel->bpf->bss->live_bank];

	return boundary->tenant != TENANT_HOST && kernel_boundary_is_live(kernel, boundary)
		       ? &policy->tenants[bank->tenants[boundary->tenant].rank]
		       : NULL;
}

int kernel_boundary_of(const struct kernel *kernel, int cgroup, struct boundary *ret)
{
	struct boundary_request request = { .fd = cgroup };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof(request));
	int r = bpf_prog_test_run_opts(bpf_program__fd(kernel->bpf->progs.identify_boundary), &run);

	*ret = request.boundary;
	return r;
}

uint64_t kernel_excess_get(const struct kernel *kernel, const struct boundary *boundary,
			   unsigned int bucket)
{
	const struct excess_key key = { *boundary, bucket };
	struct excess excess = {};

	bpf_map_lookup_elem(bpf_map__fd(kernel->bpf->maps.excesses), &key, &excess);
	return (int64_t)excess.until_ns > clock_ns(CLOCK_MONOTONIC) ? excess.bytes : 0;
}

void kernel_excess_set(const struct kernel *kernel, const struct boundary *boundary,
		       unsigned int bucket, uint64_t bytes, int seconds)
{
	const struct excess_key key = { *boundary, bucket };
	const struct excess excess = { bytes, deadline_after(seconds) };
	int map = bpf_map__fd(kernel->bpf->maps.excesses);

	if (bytes)
		bpf_map_update_elem(map, &key, &excess, BPF_ANY);
	else
		bpf_map_delete_elem(map, &key);
}

int kernel_usage_ensure(const struct kernel *kernel, const struct boundary *boundary,
			struct usage *ret)
{
	int map = bpf_map__fd(kernel->bpf->maps.usages);

	memset(ret, 0, sizeof(*ret));
	bpf_map_update_elem(map, boundary, ret, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, boundary, ret);
}
