/* NVIDIA's reports of GPU errors in the kernel's log. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define XID_BUS_SIZE sizeof("00000000:00:00")

#define XID_CHANNEL_STOPPED 43

enum xid_kind {
	XID_ACCESS,      /* the GPU stopped a kernel, most often for going out of bounds */
	XID_APPLICATION, /* a channel was reset or removed, often after one of those */
	XID_HARDWARE,
	XID_OTHER,
};

struct xid {
	char bus[XID_BUS_SIZE]; /* "0000:01:00" */
	uint64_t time_us;       /* since boot */
	uint32_t code;
	enum xid_kind kind;
	uint32_t pid;     /* 0 if the driver does not tell */
	const char *text; /* the rest of the record. A tenant chooses part of it */
};

/* For one record of /dev/kmsg. Sets *ret_sequence for any, and returns whether it is an Xid. */
bool xid_parse(const char *record, uint64_t *ret_sequence, struct xid *ret);

const char *xid_kind_name(enum xid_kind kind);

/* N for the /dev/nvidiaN on this bus, or -ENOENT. */
int xid_gpu_index(const char *bus);
