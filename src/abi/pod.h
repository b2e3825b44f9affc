/* Pods, as the kubelet names their cgroups, and cgroups that are cut off the network. */
#pragma once

#include "abi/container.h"
#include "abi/gpu.h"

#define POD_DIGITS 32 /* in a uid, or in the hash that stands for a static pod's */
#define POD_NAME_MAX 128
#define PODS_MAX 4096
#define POD_CAPS_MAX 32
#define ISOLATED_MAX 4096
#define POD_WORD 0x706f64 /* "pod" */

/* Reads "podUID" or "PARENT-podUID.slice", one character at a time. Starts as all zeroes. */
struct pod_reader {
	__u64 hash; /* of the digits; 0 while they are not a uid's */
	__u32 recent;
	__u32 digits;
};

static inline int pod_is_digit(char c)
{
	return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'f');
}

/* Returns nonzero at the end of the name. */
static inline int pod_reader_add(struct pod_reader *reader, char c)
{
	if (!c || c == '.')
		return 1;
	reader->recent = reader->recent << 8 | (__u8)c;
	if (reader->recent == POD_WORD || reader->recent == ('-' << 24 | POD_WORD)) {
		reader->hash = ID_HASH_START ^ POD_WORD;
		reader->digits = 0;
	} else if (reader->hash && pod_is_digit(c)) {
		reader->hash = id_hash_add(reader->hash, c);
		reader->digits++;
	} else if (c != '-' && c != '_') {
		reader->hash = 0;
	}
	return 0;
}

/* As in struct assignment_key; 0 if the name was no pod's. */
static inline __u64 pod_reader_hash(const struct pod_reader *reader)
{
	return reader->hash && reader->digits == POD_DIGITS ? reader->hash | 1 : 0;
}

/* Whether a tenant's pods are held to the GPUs that the kubelet gave them. */
enum gpu_assignment {
	ASSIGNED_NO,
	ASSIGNED_IF_KNOWN,
	ASSIGNED_ALWAYS,
};

/* By the hash of a pod. */
struct grant {
	__u64 gpus[(GPU_MINORS + 63) / 64];
	__u16 caps[POD_CAPS_MAX]; /* the nvidia-caps nodes of its MIG instances */
	__u64 is_partial;
};

/* Pinned: see STATE_VERSION. By a cgroup's id, and by the hash of its path for when it is made
 * again. */
struct isolation {
	__u32 tenant;
	__u32 rule;
};

/* No command of bpf(). A process that passes the key with it is the next daemon. */
#define SUCCESSOR_COMMAND 0x67756172
#define SUCCESSOR_KEY_WORDS 4
