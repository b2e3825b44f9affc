#include "kernel/pods.h"

#include <fcntl.h>
#include <openssl/sha.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "kernel/internal.h"
#include "policy/pod.h"
#include "tenant/pod.h"

#define KEY_LEN_MIN 16
#define GRANTS_LAPSE_S 5

static __u64 successor_key[SUCCESSOR_KEY_WORDS];

_Static_assert(sizeof(successor_key) == SHA256_DIGEST_LENGTH, "the key is a digest");

static bool assignment_set(const struct kernel *kernel, uint32_t bank, const char *key,
			   uint32_t slot)
{
	const struct assignment_key assignment = { pod_hash(key), bank };
	int map = bpf_map__fd(kernel->bpf->maps.assignments);
	uint32_t before = 0;

	bpf_map_lookup_elem(map, &assignment, &before);
	return before != slot && (slot ? bpf_map_update_elem(map, &assignment, &slot, BPF_ANY)
				       : bpf_map_delete_elem(map, &assignment)) == 0;
}

bool kernel_pod_assign(struct kernel *kernel, const struct policy *policy, const char *key,
		       const struct policy_tenant *tenant)
{
	uint32_t live = kernel->bpf->bss->live_bank;
	struct bank *bank = &kernel->bpf->bss->banks[live];

	if (!assignment_set(kernel, live, key,
			    tenant ? kernel->slots[tenant - policy->tenants] : 0))
		return false;
	memset(bank->cgroup_cache, 0, sizeof(bank->cgroup_cache));
	return true;
}

/* A look-up that began before the change may still store its answer. */
void kernel_assignments_settle(struct kernel *kernel)
{
	struct bank *bank = &kernel->bpf->bss->banks[kernel->bpf->bss->live_bank];

	programs_wait();
	memset(bank->cgroup_cache, 0, sizeof(bank->cgroup_cache));
}

int pods_fill(struct fill *fill)
{
	const struct policy *policy = fill->plan->policy;
	const json_t *pod;
	const char *key;

	json_object_foreach(fill->plan->pods, key, pod)
		assignment_set(fill->kernel, fill->index, key,
			       fill->slots[pod_tenant(policy, pod) - policy->tenants]);
	if (!fill->kernel->has_policy) {
		memcpy(fill->kernel->bpf->bss->successor_key, successor_key, sizeof(successor_key));
		kernel_grants_set(fill->kernel, fill->plan);
	}
	return 0;
}

struct granting {
	int map;
	json_t *written; /* the hashes */
};

static void grant_write(const struct granting *granting, const char *key, const struct grant *grant)
{
	const __u64 hash = pod_hash(key);

	bpf_map_update_elem(granting->map, &hash, grant, BPF_ANY);
	json_object_setn_new_nocheck(granting->written, (const char *)&hash, sizeof(hash),
				     json_true());
}

static void grant_add(void *context, const char *uid, const struct pod_grant *given)
{
	struct grant grant = { .is_partial = given->unresolved };
	char key[POD_KEY_SIZE];

	memcpy(grant.gpus, given->gpus, sizeof(grant.gpus));
	memcpy(grant.caps, given->caps, sizeof(grant.caps));
	if (pod_key(uid, key))
		grant_write(context, key, &grant);
}

/* The kubelet keeps no record of GPUs that were allocated dynamically. */
void kernel_grants_set(const struct kernel *kernel, const struct kernel_plan *plan)
{
	cleanup_json json_t *written = json_object();
	struct granting granting = { bpf_map__fd(kernel->bpf->maps.grants), written };
	const json_t *pod;
	const char *key;
	__u64 hash, next;
	int r;

	if (plan->allocations)
		allocations_visit(plan->allocations, grant_add, &granting);
	json_object_foreach(plan->pods, key, pod) {
		hash = pod_hash(key);
		if (json_object_get(pod, "dynamic") &&
		    !json_object_getn(written, (const char *)&hash, sizeof(hash)))
			grant_write(&granting, key, &(struct grant){ .is_partial = true });
	}
	for (r = bpf_map_get_next_key(granting.map, NULL, &next); r == 0;) {
		hash = next;
		r = bpf_map_get_next_key(granting.map, &hash, &next);
		if (!json_object_getn(written, (const char *)&hash, sizeof(hash)))
			bpf_map_delete_elem(granting.map, &hash);
	}
}

void kernel_grants_vouch(const struct kernel *kernel)
{
	kernel->bpf->bss->grants_known_until_ns = deadline_after(GRANTS_LAPSE_S);
}

int kernel_key_present(const char *path, struct error *error)
{
	char text[4096];
	int r = file_read_at(AT_FDCWD, path, text, sizeof(text));
	size_t len = strcspn(text, "\r\n");

	if (r < 0)
		return error_set(error, r, "cannot read the key %s: %m", path);
	if (len < KEY_LEN_MIN)
		return error_set(error, -EINVAL, "the key %s has fewer than %d characters", path,
				 KEY_LEN_MIN);
	SHA256((unsigned char *)text, len, (unsigned char *)successor_key);
	syscall(SYS_bpf, SUCCESSOR_COMMAND, successor_key, sizeof(successor_key));
	return 0;
}
