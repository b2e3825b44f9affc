/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The simulated resource manager. Clients belong to an open file and hold a tree of objects;
 * objects refer to counted memory.
 *
 * rm_lock guards the trees and the files. It is never held across a user copy, so a caller that
 * stalls in a page fault holds up nobody else. Functions return an enum nv_status as u32, or a
 * negative errno as int.
 */
#pragma once

#include <linux/kref.h>
#include <linux/sizes.h>
#include <linux/xarray.h>

#include "shared.h"

#define SIM_GPUS 2
#define SIM_GPU_BYTES (80ULL * SZ_1G)
#define SIM_GPU_NAME "NVIDIA H100 80GB HBM3"

struct sim_gpu {
	unsigned int minor;
	u32 id;
	u8 bus;
	atomic64_t used;
};

struct sim_file {
	/* NULL on the control node. */
	struct sim_gpu *gpu;
	/* Set by REGISTER_FD: the file whose clients this one uses. */
	struct file *control;
	bool gpus_attached;
	/* Index to struct sim_memory, filled by the export controls. */
	struct xarray exports;
	/* What mmap maps. Set once, pages last, because mmap reads it without rm_lock. */
	u64 map_offset, map_length;
	struct sim_pages *map_pages;
};

enum sim_kind {
	SIM_PLAIN,
	SIM_CLIENT,
	SIM_DEVICE,
	SIM_SUBDEVICE,
	SIM_EVENT,
	SIM_DOORBELL,
	SIM_VIDEO_MEMORY,
	SIM_HOST_MEMORY,
	SIM_USER_PAGES,
	SIM_ADDRESS_RANGE,
};

struct sim_class {
	u32 id;
	u16 params_size;
	enum sim_kind kind;
	bool admin;
};

struct sim_memory {
	struct kref refs;
	const struct sim_class *class;
	struct sim_gpu *gpu;
	u64 size;
	/* The cgroup that allocated it. */
	u64 payer;
	/* Counted apart: a CPU mapping keeps the pages, but not the charge. NULL if unmappable. */
	struct sim_pages *pages;
};

struct sim_shares {
	unsigned int count;
	struct nv_share_policy policies[16];
};

struct sim_object {
	u32 handle;
	const struct sim_class *class;
	struct sim_client *client;
	struct sim_object *parent;
	struct list_head children, sibling;
	/* NULL outside a device's subtree. */
	struct sim_gpu *gpu;
	struct sim_memory *memory;
	/* NULL to inherit the parent's. */
	struct sim_shares *shares;
};

struct sim_identity {
	pid_t tgid;
	kuid_t euid;
};

struct sim_client {
	struct sim_object root;
	const struct sim_file *owner;
	struct sim_identity creator;
	struct xarray objects;
	u32 next_handle;
};

struct sim_stats {
	atomic64_t escapes[256], other_escapes, opens[NV_MINOR_CTL + 1], mmaps;
	atomic64_t clients, objects;
	u32 last_class, last_control;
};

extern struct mutex rm_lock;
extern struct sim_gpu sim_gpus[SIM_GPUS];
extern struct sim_stats sim_stats;

/*
 * The functions that probes attach to have the real driver's names and arguments. Each is called
 * from another file, so that the compiler neither inlines nor renames it.
 */
int nvidia_ioctl(struct inode *inode, struct file *file, unsigned int request, unsigned long arg);
u32 rm_ioctl(void *stack, struct sim_gpu *gpu, struct sim_file *file, u32 escape, void *data,
	     u32 size);
u32 os_memcpy_from_user(void *to, const void __user *from, u32 size);
u32 os_memcpy_to_user(void __user *to, const void *from, u32 size);

u32 nv_dma_buf_export(struct sim_gpu *gpu, struct nv_dma_buf_export *request);

/* frontend.c */
/* The caller must fput the result. NULL unless fd is open on this driver. */
struct file *sim_fget(int fd);
bool sim_caller_has_open(const struct sim_gpu *gpu);

/* card.c. Returns -ENOIOCTLCMD for an escape that belongs to rm_ioctl. */
int sim_card_ioctl(struct sim_file *file, u32 escape, void *data, u32 size);
struct sim_gpu *sim_gpu_by_id(u32 id);
/* Converts a minor to the instance number of class 0x80, and back. */
unsigned int sim_instance(unsigned int minor);

/* class.c */
const struct sim_class *sim_class_find(u32 id);

/* object.c. All need rm_lock. A handle of 0 asks for a new one. */
struct sim_identity sim_caller(void);
/* Also picks a new handle if the given one is taken. */
u32 sim_client_new(const struct sim_file *file, u32 *handle);
/* With a NULL file, finds an object in any file's client. */
u32 sim_object_find(const struct sim_file *file, u32 client, u32 handle, struct sim_object **ret);
/* Takes a reference of its own to memory, which may be NULL. */
u32 sim_object_new(struct sim_object *parent, u32 *handle, const struct sim_class *class,
		   struct sim_gpu *gpu, struct sim_memory *memory);
void sim_object_free(struct sim_object *object);
void sim_clients_free(const struct sim_file *owner);

/* memory.c. Rounds *size up to what is granted. Needs rm_lock. */
u32 sim_memory_alloc(struct sim_object *parent, u32 *handle, const struct sim_class *class,
		     u64 *size);
u64 sim_gpu_free_bytes(struct sim_gpu *gpu);

/* The handlers of escapes. Each takes rm_lock itself. */
u32 sim_alloc(struct sim_file *file, struct nv_new_object *new, u64 params);
u32 sim_free(struct sim_file *file, u32 client, u32 handle);
u32 sim_alloc_memory(struct sim_file *file, struct nv_alloc_memory *request);
u32 sim_heap(struct sim_file *file, struct nv_heap *request);
u32 sim_control(struct sim_file *file, const struct nv_control *request);
u32 sim_dup(struct sim_file *file, struct nv_dup *request);
u32 sim_share(struct sim_file *file, const struct nv_share *request);
u32 sim_map(struct sim_file *file, struct nv_map *request);

/* map.c */
int nvidia_mmap(struct file *file, struct vm_area_struct *vma);

/* share.c. Needs rm_lock. */
u32 sim_share_apply(struct sim_object *object, const struct nv_share_policy *policy);

/* export.c: controls on a client, called with rm_lock. */
u32 sim_export_one(struct sim_object *client, void *params);
u32 sim_export_many(struct sim_object *client, void *params);
u32 sim_import_one(struct sim_object *client, void *params);
u32 sim_import_many(struct sim_object *client, void *params);
void sim_exports_free(struct sim_file *file);

/* usage.c */
u64 sim_caller_cgroup(void);
void sim_usage_add(const struct sim_memory *memory, s64 bytes);
struct seq_file;
int sim_usage_show(struct seq_file *out, void *unused);

/* proc.c */
int sim_proc_create(void);
void sim_proc_remove(void);
