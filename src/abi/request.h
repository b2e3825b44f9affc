/* What a driver call asks for, in terms that do not depend on the driver or its version. */
#pragma once

#include <linux/types.h>

#include "abi/rules.h"

#define REQUEST_OUTER_SIZE 152        /* the most that is read of an ioctl's argument... */
#define REQUEST_NESTED_SIZE 80        /* ...and of the block that it points to */
#define REQUEST_SIZE_MAX (1ULL << 48) /* larger sizes count as this, so that no sum wraps */

/* Stored in pinned state: append only. */
enum request_op {
	REQUEST_OTHER,
	REQUEST_CLIENT,
	REQUEST_DEVICE,
	REQUEST_SUBDEVICE,
	REQUEST_MEMORY,
	REQUEST_FREE,
	REQUEST_DUP,
	REQUEST_EXPORT,
	REQUEST_IMPORT,
	REQUEST_EXPORT_MANY,
	REQUEST_IMPORT_MANY,
	REQUEST_DMABUF,
	REQUEST_REGISTER_FD,
	REQUEST_RANGE,
	REQUEST_FREE_RANGE,
	REQUEST_MAP,
	REQUEST_UNMAP,
	REQUEST_MANAGED,
	REQUEST_BUFFER,  /* AMD's allocations, which are followed by object and not by handle */
	REQUEST_ACQUIRE, /* a KFD process takes up a GPU */
	REQUEST_NAMING,  /* changes nothing in the ledger, but names another client */
};

/* X(id, name). Each has a limit of its own. */
#define MEMORY_KINDS(X)            \
	X(MEMORY_DEVICE, "memory") \
	X(MEMORY_PINNED, "pinned") \
	X(MEMORY_MANAGED, "managed")

enum memory_kind {
	MEMORY_KINDS(AS_ENUM) MEMORY_KIND_COUNT
};

struct request {
	__u8 op;
	__u8 kind;          /* of the innermost command... */
	__u8 memory;        /* enum memory_kind */
	__u8 is_dma;        /* gives a device direct access to GPU memory */
	__u32 number;       /* ...and its number */
	__u8 status_offset; /* in the outer block; 0 if it has none */
	__u8 nested_size;
	__u8 undecodable;
	__u8 reserved;
	__s32 fd; /* a descriptor that it names, or -1 */
	__u32 client;
	__u32 parent;
	__u32 handle;
	__u32 source_client;
	__u32 source;
	__u32 gpu;    /* NVIDIA's device instance, or KFD's gpu_id */
	__u64 nested; /* the address of the nested block */
	__u64 base;
	__u64 size;
};

union request_outer {
	__u32 words[REQUEST_OUTER_SIZE / 4];
	__u64 quads[REQUEST_OUTER_SIZE / 8];
};

union request_nested {
	__u32 words[REQUEST_NESTED_SIZE / 4];
	__u64 quads[REQUEST_NESTED_SIZE / 8];
};

static inline int request_allocates(const struct request *request)
{
	return request->op == REQUEST_MEMORY || request->op == REQUEST_MANAGED ||
	       request->op == REQUEST_BUFFER;
}
