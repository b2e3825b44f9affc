/*
 * What tenants do with the GPU that only the daemon can make sense of. Sightings have a ring of
 * their own, which is not pinned, so their layout is free to change.
 */
#pragma once

#include "abi/ledger.h"

#define SIGHTING_RING_SIZE (4 << 20)
#define SIGHTING_TEXT_SIZE 768
#define CAPTURE_MAX (1 << 20) /* bytes of an image that are copied as it is loaded */
#define CAPTURE_CHUNK 4096
#define WATCHED_PROCESSES_MAX 4096
#define KNOWN_FILES_MAX 8192
#define TRACE_ROWS_MAX 16384
#define KV_PORTS_MAX 4096
#define KV_EVENTS_PORT 5557 /* vLLM's default */

enum sighting_kind {
	/* A process has each of these once. */
	SIGHT_PROCESS, /* comes before its others, and again after an exec */
	SIGHT_GPU,     /* it has opened one */
	SIGHT_CHANNEL, /* it has made one, and has no probed library */
	SIGHT_IPC,
	SIGHT_PEER,
	SIGHT_CUFILE,

	SIGHT_UVM,       /* value: the descriptor that it is initialising */
	SIGHT_LIBRARY,   /* mapping, and its path in text */
	SIGHT_CONTEXTS,  /* value: how many it has now */
	SIGHT_BYTES,     /* of the image that the thread's next SIGHT_LOAD is about */
	SIGHT_LOAD,      /* address; value: bytes sent; mapping and text if it lies in a file */
	SIGHT_LOAD_FILE, /* text: the path that it gave */
	SIGHT_NAME,      /* text: a kernel that it looked up; value: the handle, or 0 */
	SIGHT_ALIAS,     /* value: a new handle for the kernel at address */
};

/* The file under any overlay, in one version, and perhaps a place in it. */
struct file_version {
	struct file_id id;
	__u64 changed_ns;
	__u64 offset;
};

struct sighting_head {
	__u32 kind;
	__u32 pid;
	__u64 start_ns; /* since boot */
	struct boundary boundary;
	__u32 tid;
	__u32 entry_point; /* an index in the table of them */
};

struct mapping {
	struct file_version file; /* all zeroes for memory that the process could have written */
	__u64 start, end;
	__u64 is_unknown; /* the address space was locked */
};

struct sighting {
	struct sighting_head head;
	__u64 address;
	__u64 value;
	struct mapping mapping;
	__u32 len; /* of a path's components, as in an event record */
	__u32 cut;
	char text[SIGHTING_TEXT_SIZE + 256]; /* with room that the verifier wants to see */
};

struct sighting_process {
	struct sighting_head head;
	struct event_record record;
};

struct sighting_bytes {
	struct sighting_head head;
	__u32 offset;
	__u32 len;
	char bytes[CAPTURE_CHUNK + 8];
};

/* What a probed function does, and what its marked argument is. */
enum entry_role {
	ENTRY_CONTEXT_NEW,
	ENTRY_CONTEXT_END,
	ENTRY_PRIMARY_RETAIN, /* these three: the device */
	ENTRY_PRIMARY_RELEASE,
	ENTRY_PRIMARY_RESET,
	ENTRY_LOAD,      /* the image */
	ENTRY_LOAD_FILE, /* the path */
	ENTRY_LOOKUP,    /* the name. These two return a handle through their first argument */
	ENTRY_ALIAS,     /* another handle */
	ENTRY_IPC,
	ENTRY_PEER,
	ENTRY_CUFILE,

	/* Probed only during a trace. */
	ENTRY_LAUNCH, /* the kernel's handle */
	ENTRY_COUNTED,
};

union entry_cookie {
	struct {
		__u8 role;
		__u8 argument;
		__u8 has_return_probe;
		__u8 reserved;
		__u32 index;
	};
	__u64 word;
};

/* The value is a count. */
struct trace_key {
	__u64 handle;
	__u32 pid;
	__u32 entry_point;
};

/* Present for a port on which a vLLM server in this cgroup is set to publish. */
struct kv_port_key {
	__u64 cgroup_id;
	__u64 port;
};
