/* Who owns what on the GPUs. These are the pinned maps of the ledger: see STATE_VERSION. */
#pragma once

#include "abi/request.h"
#include "abi/state.h"

/* X(id, name, rows) */
#define LEDGER_TABLES(X)                   \
	X(TABLE_CALLS, "threads", 32768)   \
	X(TABLE_FILES, "files", 65536)     \
	X(TABLE_ANCHORS, "devices", 32768) \
	X(TABLE_HOLDS, "references", 131072)

#define AS_ROWS(id, name, rows) id##_MAX = (rows),

enum ledger_table {
	LEDGER_TABLES(AS_ENUM) TABLE_COUNT
};

enum {
	LEDGER_TABLES(AS_ROWS) USAGES_MAX = 16384
};

/* Where memory is counted. NVIDIA's GPUs go by device instance, and AMD's by render node. */
enum bucket {
	BUCKET_NVIDIA = 0,
	BUCKET_AMD = 32,
	BUCKET_UNKNOWN = 96, /* under a device object that is older than the guard */
	BUCKET_PINNED,
	BUCKET_MANAGED,
	BUCKET_COUNT,
};

static inline enum memory_kind bucket_memory(__u64 bucket)
{
	return bucket == BUCKET_PINNED    ? MEMORY_PINNED
	       : bucket == BUCKET_MANAGED ? MEMORY_MANAGED
					  : MEMORY_DEVICE;
}

/* A tenant, or one container of a tenant whose containers stand alone. All zeroes for the host. */
struct boundary {
	__u64 container; /* a cgroup id */
	__u32 serial;
	__u32 tenant;
};

/* The process and the cgroup still tell whose something is after the policy has changed. */
struct owner {
	struct boundary boundary;
	struct process_id process;
	__u64 cgroup;
	__u64 cgroup_id;
};

#define FUZZ_SEEN_WORDS 16

/* By boundary. */
struct usage {
	__s64 bytes[BUCKET_COUNT];
	__s32 rows[TABLE_COUNT];
	__u64 fuzz_start_ns;
	__u64 fuzz_burst_ns; /* when the score was last over the threshold */
	__u64 fuzz_score;
	__u64 fuzz_seen[FUZZ_SEEN_WORDS];
};

/* By boundary. Written by the daemon. */
struct faults {
	__u64 since_ns;
	__u64 last_ns;
	__u64 count;
	__u64 barred_until_ns;
};

/* An open GPU device or dma-buf, by the address of its struct file. */
struct gpu_file {
	struct owner owner;
	__u64 control; /* the file that owns the clients made through this one, or 0 */
	__s64 managed; /* bytes */
	__u64 last_unmapped;
	__s32 holds;
	__s32 anchors;
	__u32 rdev;        /* 0 for a dma-buf */
	__u16 seen_opened; /* so the ledger has its whole history */
	__u16 has_partial_mappings;
};

/* An RM client, whose handle is its own, or a device or subdevice. */
struct anchor_key {
	__u32 client;
	__u32 handle;
};

struct anchor {
	struct owner owner;
	__u64 file;
	__u64 serial; /* handles are reused; serials are not */
	__u64 client;
	__u64 device; /* its own serial, or its parent's for a subdevice */
	__u32 bucket;
	__s32 holds; /* in a client */
};

/*
 * A reference to memory, as one of: a client's serial and a handle; an export file and an index; a
 * UVM file and a mapping's address and length. With no length, a UVM address is a reserved range.
 */
struct hold_key {
	__u64 holder;
	__u64 id;
	__u64 length;
};

struct hold {
	__u64 file;
	__u64 block; /* 0 for a range */
	__u64 serial;
	__u64 parent;
	__u64 device;
	__u64 extent; /* a range's length, or a bit for each GPU that a mapping is on */
	__u32 client;
	__u32 reserved;
};

/* An allocation, by serial; for AMD, by the address of the driver's buffer object. */
struct block {
	struct boundary payer;
	__u64 size;
	__u32 bucket;
	__s32 references;
};

enum call_phase {
	CALL_IDLE,
	CALL_ALLOWED,
	CALL_IN_DRIVER,
};

/* What a step of a check has found, for call_respond(). */
struct finding {
	__u8 check;
	__u8 audit_only;
	__u16 op;
	__u16 other_tenant;
	__u16 reserved;
	__u64 arg[4];
};

/* A thread's driver call, from the check to the driver's answer. By the address of the task. */
struct call {
	__u64 task;         /* in a near slot; 0 while that is free */
	__u64 version_text; /* where the version was read */
	__u64 file;
	__u64 driver_copy;
	__u32 word; /* the ioctl request */
	__u32 rdev;
	__u32 actor;
	__u32 version; /* of NVIDIA's driver: 535261 for 535.261.03 */
	__u8 phase;
	__u8 kind;
	__u8 size;       /* read of the outer block */
	__u8 checked;    /* the guard has judged what outer and nested hold */
	__u8 identified; /* owner is that of this call */
	__u8 answered;   /* the driver has copied the nested block out, so it has succeeded */
	__u8 foreign;    /* gpu.share has had its say */
	__u8 bucket;
	__u64 reserved; /* bytes, in owner's bucket */
	__u64 block;    /* a reference that keeps the source of a duplicate until it is made */
	__u64 target;   /* the serial of what is to be freed */
	struct request request;
	union request_outer outer, scratch;
	union request_nested nested;
	struct finding finding;
	struct owner owner;
	struct boundary row_payer;
	__u64 cleared_epoch; /* gpu.share let this thread use this client in this epoch */
	__u64 cleared_client;
	__u64 barred_until_ns;
	__u64 failures_since_ns;
	__u64 failures;
};

/* A thread that finds its slot among these free keeps it, and is spared a hash look-up per probe.
 */
#define NEAR_CALLS 512
#define FILE_FILTER_SIZE 4096

struct ledger {
	__u64 last_serial;
	__u64 clients_made;
	__s32 rows[TABLE_COUNT];
	__s32 file_filter[FILE_FILTER_SIZE]; /* files by hash, to spare every other close a look-up
					      */
};
