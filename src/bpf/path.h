/* Walks from a file towards the root of the current task, across mounts. */
#pragma once

#include "bpf/guard.h"

struct path_cursor {
	struct dentry *dentry;
	struct vfsmount *mount; /* NULL to stay within the file system */
	struct dentry *root;
	struct vfsmount *root_mount;
};

enum path_step {
	STEP_NAME,
	STEP_MOUNT,
	STEP_ROOT,
	STEP_OUTSIDE, /* the top, but not the task's root: a memfd, or another mount tree */
};

static __always_inline struct path_cursor path_cursor(__u64 dentry, __u64 mount)
{
	struct fs_struct *fs = READ(current, fs);

	return (struct path_cursor){
		.dentry = (struct dentry *)dentry,
		.mount = (struct vfsmount *)mount,
		.root = READ(fs, root.dentry),
		.root_mount = READ(fs, root.mnt),
	};
}

/* On STEP_NAME, *name is the component that the cursor has just left. */
static __always_inline enum path_step path_step(struct path_cursor *cursor, const void **name)
{
	struct dentry *dentry = cursor->dentry, *parent;
	struct vfsmount *vfsmount = cursor->mount;

	if (dentry == cursor->root && vfsmount == cursor->root_mount)
		return STEP_ROOT;

	if (vfsmount && dentry == READ(vfsmount, mnt_root)) {
		struct mount *mount = CONTAINER_OF(vfsmount, struct mount, mnt);
		struct mount *above = READ(mount, mnt_parent);

		if (above == mount)
			return STEP_OUTSIDE;
		cursor->dentry = READ(mount, mnt_mountpoint);
		cursor->mount = (void *)((__u64)above + bpf_core_field_offset(struct mount, mnt));
		return STEP_MOUNT;
	}

	parent = READ(dentry, d_parent);
	if (parent == dentry)
		return STEP_OUTSIDE;
	*name = READ(dentry, d_name.name);
	cursor->dentry = parent;
	return STEP_NAME;
}

/* Whether the trie at this node lists the file, by the path that the current task has to it. */
int path_is_listed(__u64 dentry, __u64 mount, __u32 node);
