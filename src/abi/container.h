/* Containers, their runtimes and their hooks. These are pinned maps: see STATE_VERSION. */
#pragma once

#include "abi/state.h"

#define CONTAINER_ID_SIZE 100
#define CONTAINER_HEX_LEN 64
#define CONTAINERS_MAX 16384
#define ROLES_MAX 16384
#define LAUNCHES_MAX 2048
#define FRESH_MAX 32
#define LAYERS_MAX 8192
#define HOST_PROGRAMS_MAX 256
#define NEIGHBOURS_MAX 4096

/* By the id of its cgroup. Those whose cgroup has a runtime's 64-digit name need no entry. */
struct container {
	__u64 id_hash;
	char id[CONTAINER_ID_SIZE];
};

#define ID_HASH_START 0xcbf29ce484222325ULL

/* FNV-1a. Whoever could aim a collision could as well give their container the other's name. */
static inline __u64 id_hash_add(__u64 hash, char c)
{
	return (hash ^ (__u8)c) * 0x100000001b3ULL;
}

/* A process with no role is the workload, or the host's. */
enum phase {
	PHASE_NONE,
	PHASE_RUNTIME,
	PHASE_HOOK,
};

/* X(id, name) */
#define HOOK_STAGES(X)                               \
	X(STAGE_PRESTART, "prestart")                \
	X(STAGE_CREATE_CONTAINER, "createContainer") \
	X(STAGE_POSTSTART, "poststart")              \
	X(STAGE_POSTSTOP, "poststop")                \
	X(STAGE_UNKNOWN, "unknown")

enum hook_stage {
	HOOK_STAGES(AS_ENUM) STAGE_COUNT
};

enum {
	HOOK_UNREPORTED = 1,
	HOOK_REPORTED,
};

/* By process. A child starts with a copy of its parent's. */
struct role {
	__u8 phase;
	__u8 builds; /* is, or descends from, the process that makes the container's mounts */
	__u8 pivoted;
	__u8 leads;    /* nonzero in the first process of a hook */
	__u32 binding; /* the thread that is looking up the source of a bind mount */
	struct process_id launch;

	/* Where the runtime was started. */
	__u64 root;
	__u64 mount_namespace;
	__u64 cgroup_id;

	__u64 program; /* the inode that a runtime is running */
	__u64 made_folder;
	__u64 hook;       /* tells one hook's notes from another's */
	__u64 image_size; /* of the last file of the image that it opened */
	__u32 files_noted;
	__u32 reserved;
};

/* What is known of one container's set-up. By the runtime's process that began it. */
struct launch {
	struct file_id rootfs; /* all zeroes until it is known */
	__u64 overlay;         /* as in struct layer_key, if the root is on one */
	__u64 builder;         /* the task that becomes the container's first process... */
	struct process_id builder_id;
	__u64 cgroup; /* ...and its cgroup */
	__u64 cgroup_id;
	__u32 pivoted;
	__u32 fresh_count;
	__u64 fresh[FRESH_MAX]; /* superblocks made for it; the lowest bit if by a hook */
	struct container container;
};

/* Present for the top of each layer of an overlay. */
struct layer_key {
	struct file_id top;
	__u64 overlay;
};

enum note_kind {
	NOTE_CONTAINER, /* text: the id of a container that the process pid has begun to make */
	NOTE_LIBRARY,   /* text: a path, as in an event record */
	NOTE_FILE,
	NOTE_VARIABLE,
	NOTE_MORE_FILES,
	NOTE_END,
};

#define NOTE_TEXT_SIZE 256

/* Shares the event ring, and is told from an event record by its size. */
struct note {
	__u64 hook;
	__u32 pid;
	__u8 kind;
	__u8 cut;
	__u16 len;
	char text[2 * NOTE_TEXT_SIZE]; /* the second half is room that the verifier wants to see */
};
