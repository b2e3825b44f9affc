/*
 * The phases of a container: runtime set-up, hook and workload. A runtime is what the host starts
 * from a known file, and every other role is handed down from it, so a tenant cannot take one up.
 */
#pragma once

#include "bpf/tenant.h"

/* Pinned. A launch is needed until its container's last hook, so the least recently used goes. */
MAP(launches, BPF_MAP_TYPE_LRU_HASH, struct process_id, struct launch, LAUNCHES_MAX, 0);
MAP(state_folders, BPF_MAP_TYPE_LRU_HASH, struct file_id, struct process_id, LAUNCHES_MAX, 0);
MAP(run_runtimes, BPF_MAP_TYPE_LRU_HASH, struct file_id, __u8, HOST_PROGRAMS_MAX, 0);
MAP(layers, BPF_MAP_TYPE_LRU_HASH, struct layer_key, __u8, LAYERS_MAX, 0);

/* An overlay's number, by the task that is mounting it, and then by its superblock. */
MAP(overlays, BPF_MAP_TYPE_LRU_HASH, __u64, __u64, LAUNCHES_MAX, 0);

/* The policy's. */
MAP(places, BPF_MAP_TYPE_HASH, struct claim_key, struct place, (BANKS * PLACES_MAX),
    BPF_F_NO_PREALLOC);

static __always_inline struct role *role_current(void)
{
	return role_of((struct task_struct *)bpf_get_current_task());
}

static __always_inline struct launch *launch_of(const struct role *role)
{
	return role ? bpf_map_lookup_elem(&launches, COPY_OF(&role->launch)) : NULL;
}

static __always_inline struct file_id inode_id(struct inode *inode)
{
	return (struct file_id){ READ(inode, i_ino), READ(inode, i_sb, s_dev),
				 READ(inode, i_generation) };
}

static __always_inline __u64 inode_changed_ns(void *inode)
{
	const __u32 nanoseconds = (1 << 30) - 1; /* the bits above are flags */

	if (bpf_core_field_exists(struct inode___split, i_ctime_sec))
		return READ((struct inode___split *)inode, i_ctime_sec) * NS_PER_S +
		       (READ((struct inode___split *)inode, i_ctime_nsec) & nanoseconds);
	if (bpf_core_field_exists(struct inode___hidden, __i_ctime))
		return READ((struct inode___hidden *)inode, __i_ctime.tv_sec) * NS_PER_S +
		       READ((struct inode___hidden *)inode, __i_ctime.tv_nsec);
	return READ((struct inode___whole *)inode, i_ctime.tv_sec) * NS_PER_S +
	       READ((struct inode___whole *)inode, i_ctime.tv_nsec);
}

static __always_inline bool inode_is(struct inode *inode, const struct file_id *id)
{
	return id->ino && READ(inode, i_ino) == id->ino && READ(inode, i_sb, s_dev) == id->dev;
}

/* Little-endian words, for name_has(). */
#define WORD_CHAR 0x72616863ULL
#define WORD_NOTIFY 0x796669746f6eULL
#define WORD_NVIDIA 0x61696469766eULL
#define WORD_NVIDIA_C 0x632d61696469766eULL /* "nvidia-c"... */
#define WORD_APS 0x737061ULL                /* ..."aps" */
#define WORD_TK_HOOK 0x6b6f6f682d6b74ULL    /* ..."tk-hook" */

/* Compares up to 8 bytes, from an offset. The length may take in the name's NUL. */
static __always_inline bool name_has(struct dentry *dentry, __u32 offset, __u64 word, __u32 len)
{
	return read_word(READ(dentry, d_name.name) + offset) << (64 - 8 * len) ==
	       word << (64 - 8 * len);
}

static __always_inline struct mount *mount_of(struct vfsmount *mount)
{
	return CONTAINER_OF(mount, struct mount, mnt);
}

int inode_was_runtime(__u64 inode);

/* The PLACE_ flags of a file itself, and of its name in its folder. */
int place_flags(__u64 dentry, __u32 bank);

/* The phase that the current process would be in after running this file. */
int phase_after_exec(__u64 file, tenancy_t actor);

/* What the runtime's own file operations tell of the container that it works on. */
int launch_see_folder(__u64 dentry);
int launch_see_file(__u64 dentry);
int launch_see_open(__u64 dentry);
int launch_see_mount(__u64 dentry);
int launch_see_pivot(void);
int launch_see_superblock(__u64 superblock);
int launch_see_overlay(__u64 superblock);

/* Notes the current task's cgroup as the launch's container. */
int launch_register(struct launch *launch);

/* note.bpf.c. A note that finds the ring half full is dropped: alerts come first. */
int note_path(enum note_kind kind, __u64 hook, __u64 dentry, __u64 mount);
int note_text(enum note_kind kind, __u64 hook, __u64 text);
int note_variables(__u64 hook);

/* hook.bpf.c. Each returns nonzero to refuse, and does nothing unless the caller is a hook. */
int hook_code_refuses(tenancy_t actor, __u64 file, enum event_op op);
int hook_change_refuses(tenancy_t actor, __u64 dentry, __u64 mount, enum event_op op, __u32 mode);
int hook_mount_refuses(tenancy_t actor, __u64 dentry, __u64 mount, enum event_op op);

/* Notes the open. Returns whether it could change a file. */
int hook_see_open(__u64 file, __u32 bank);
int hook_report_start(tenancy_t actor);
