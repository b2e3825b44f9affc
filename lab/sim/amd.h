/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The simulated amdgpu module: /dev/kfd and two render nodes, on the kernel's own uapi headers. */
#pragma once

#include <linux/cleanup.h>
#include <linux/fs.h>
#include <linux/kref.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/xarray.h>

#define AMD_GPUS 2
#define AMD_GPU_BYTES (64ULL * SZ_1G)
#define AMD_GPU_ID(number) (0x1000 + (number))
#define DRM_MAJOR 226
#define RENDER_MINOR 128

struct amd_buffer {
	struct kref refs;
	/* -1 for host memory. */
	int gpu;
	u64 size;
};

/* An open file: handles to buffers. Unlike the real KFD's, they end with the file. */
struct amd_file {
	struct xarray buffers;
	int gpu;
	bool acquired[AMD_GPUS];
};

/* amd_buffer.c. The first two have the real names and arguments, for probes. */
int ttm_bo_init_reserved(void *device, struct amd_buffer *buffer);
void amdgpu_bo_release_notify(struct amd_buffer *buffer);
int amd_file_open(struct inode *inode, struct file *file);
int amd_file_release(struct inode *inode, struct file *file);
int amd_buffer_new(struct amd_file *file, int gpu, u64 size, u32 *handle);
int amd_buffer_free(struct amd_file *file, u32 handle);
int amd_buffer_export(struct amd_file *file, u32 handle);
int amd_buffer_import(struct amd_file *file, int fd, u32 *handle);

/* Copies the argument in, zero-extended, and out again. */
long amd_ioctl(struct file *file, unsigned int request, unsigned long arg,
	       int (*dispatch)(struct file *file, unsigned int number, void *data));

extern const struct file_operations amd_kfd_operations, amd_drm_operations;
