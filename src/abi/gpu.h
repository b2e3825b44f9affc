/* How a GPU driver command is identified, and the groups that a policy grants. */
#pragma once

#include "abi/rules.h"

#define NVIDIA_MAJOR 195
#define NVIDIA_MINOR_MODESET 254
#define NVIDIA_MINOR_CONTROL 255
#define DRM_MAJOR 226
#define DRM_MINOR_RENDER 128
#define AMD_GPUS_MAX 64 /* /dev/dri/renderD128 to renderD191 */
#define GPU_MINORS 248  /* /dev/nvidia0 to /dev/nvidia247 */

/* X(id, name). The number spaces of driver commands. Stored in pinned state: append only. */
#define GPU_KINDS(X)                                                                   \
	X(GPU_KIND_ESCAPE, "escape")   /* the ioctl number on nvidiactl or nvidiaN */  \
	X(GPU_KIND_CLASS, "class")     /* RM_ALLOC and RM_ALLOC_OBJECT */              \
	X(GPU_KIND_MEMORY, "memory")   /* the class given to RM_ALLOC_MEMORY */        \
	X(GPU_KIND_CONTROL, "control") /* RM_CONTROL */                                \
	X(GPU_KIND_HEAP, "heap")       /* the function of RM_VID_HEAP_CONTROL */       \
	X(GPU_KIND_UVM, "uvm")                                                         \
	X(GPU_KIND_MODESET, "modeset") /* any request on nvidia-modeset */             \
	X(GPU_KIND_NVLINK, "nvlink")   /* any request on an NVLink or NVSwitch node */ \
	X(GPU_KIND_NVFS, "nvfs")       /* GPUDirect Storage */                         \
	X(GPU_KIND_GDRCOPY, "gdrcopy")                                                 \
	X(GPU_KIND_KFD, "kfd")                                                         \
	X(GPU_KIND_DRM, "drm") /* amdgpu's render and card nodes */

/* X(id, name) */
#define GPU_GROUPS(X)                       \
	X(GPU_GROUP_COMPUTE, "compute")     \
	X(GPU_GROUP_RDMA, "rdma")           \
	X(GPU_GROUP_FABRIC, "fabric")       \
	X(GPU_GROUP_PROFILING, "profiling") \
	X(GPU_GROUP_GRAPHICS, "graphics")   \
	X(GPU_GROUP_VIDEO, "video")         \
	X(GPU_GROUP_ADMIN, "admin")

enum gpu_kind {
	GPU_KINDS(AS_ENUM) GPU_KIND_COUNT
};

enum gpu_group {
	GPU_GROUPS(AS_ENUM) GPU_GROUP_COUNT
};

#define GPU_GROUP_BIT(group) (1U << (group))
#define GPU_GROUPS_ALL (GPU_GROUP_BIT(GPU_GROUP_COUNT) - 1)

/*
 * The groups of a command that the table does not list: none, which is the default deny, except
 * for whole devices and for the nameless controls that the driver passes on to the GPU's firmware.
 */
static inline unsigned int gpu_unlisted_groups(enum gpu_kind kind, unsigned int number)
{
	const unsigned int firmware = 0x8000, firmware_admin = 0xc000, firmware_class = 0x2081;

	if (kind == GPU_KIND_MODESET)
		return GPU_GROUP_BIT(GPU_GROUP_GRAPHICS);
	if (kind == GPU_KIND_NVLINK)
		return GPU_GROUP_BIT(GPU_GROUP_FABRIC);
	if (kind == GPU_KIND_NVFS || kind == GPU_KIND_GDRCOPY)
		return GPU_GROUP_BIT(GPU_GROUP_COMPUTE); /* these are for gpu.dma to judge */
	if (kind != GPU_KIND_CONTROL)
		return 0;
	if (number >> 16 == firmware_class || (number & firmware_admin) == firmware)
		return GPU_GROUP_BIT(GPU_GROUP_COMPUTE);
	return number & firmware ? GPU_GROUP_BIT(GPU_GROUP_ADMIN) : 0;
}
