/* Pods, and what is done to a boundary as a whole. */
#pragma once

#include "abi/pod.h"
#include "bpf/tenant.h"

/* Marks the minor of a nvidia-caps node, where a GPU's number could also stand. */
#define POD_CAP (1 << 16)

/* The id of the cgroup of the daemon's pod, and of its successor's. These are the host's. */
extern __u64 own_pod, successor_pod;

/* The hash of the pod whose cgroup this is, or 0. */
__u64 cgroup_pod(__u64 cgroup);

/* Whether the current task is in a pod that was not given this GPU. */
int pod_lacks(tenancy_t actor, __u32 number);

int successor_admit(tenancy_t actor, __u64 key);

/* The id of the cgroup that a response would act on, or 0. */
__u64 response_target(__u64 cgroup, tenancy_t actor);

/* isolate.bpf.c */
int boundary_isolate(tenancy_t actor, __u32 rule);
