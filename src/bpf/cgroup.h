/* guard.tamper in the cgroup file system, for the file hooks. */
#pragma once

#include "bpf/tenant.h"

/* Judges a change to a cgroup's file or folder. mount may be 0. Returns nonzero to refuse it. */
int cgroup_file_refuses(tenancy_t actor, __u64 dentry, __u64 mount);
