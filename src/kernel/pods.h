/* Pods' tenants and GPUs, isolation, and the hand-over to the guard's next pod. */
#pragma once

#include "abi/pod.h"
#include "kernel/kernel.h"

/* key is as pod_key() gives it. With no tenant, the pod is unidentified. Returns whether that is
 * news. */
bool kernel_pod_assign(struct kernel *kernel, const struct policy *policy, const char *key,
		       const struct policy_tenant *tenant);

/* Call soon after assignments have changed. It takes a grace period. */
void kernel_assignments_settle(struct kernel *kernel);

/* Replaces every pod's GPUs by those of the plan. */
void kernel_grants_set(const struct kernel *kernel, const struct kernel_plan *plan);

/* Call every second while they are known. */
void kernel_grants_vouch(const struct kernel *kernel);

/* path is for when the cgroup is made again. id may be 0 while it is not there. */
int kernel_isolate(struct kernel *kernel, const char *path, uint64_t id, struct isolation isolation,
		   struct error *error);
void kernel_release(const struct kernel *kernel, const char *path, uint64_t id);
bool kernel_is_isolated(const struct kernel *kernel, uint64_t id);

typedef void isolation_visitor(void *context, uint64_t id, const struct isolation *isolation);
void kernel_isolated_visit(const struct kernel *kernel, isolation_visitor *visit, void *context);

/* Later repeats of a violation get a record of their own. */
void kernel_folds_restart(const struct kernel *kernel);

/* Reads the key's file. Pinned programs that have this key then take this process's pod for the
 * host. */
int kernel_key_present(const char *path, struct error *error);
