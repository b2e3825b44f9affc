/* guard.tamper in the cgroup file system, for the file hooks. */
#pragma once

#include "bpf/tenant.h"

static __always_inline __u64 folder_cgroup(struct inode *folder)
{
	struct kernfs_node *node = READ(folder, i_private);

	return (__u64)READ(node, priv);
}

/* Judges a change to a cgroup's file or folder. mount may be 0. Returns nonzero to refuse it. */
int cgroup_file_refuses(tenancy_t actor, __u64 dentry, __u64 mount);
