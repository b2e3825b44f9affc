// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* /dev/kfd. Commands that are not modelled succeed with no effect. */
#include <linux/file.h>
#include <uapi/linux/kfd_ioctl.h>

#include "amd.h"

/* Linux 6.1's header does not have it yet. */
#define KFD_EXPORT_DMABUF 0x24

struct export_args {
	u64 handle;
	u32 flags;
	s32 fd;
};

/* Like the real one, it does not check that the render node is that GPU's. */
static __attribute__((noipa)) int kfd_ioctl_acquire_vm(struct file *unused, struct amd_file *file,
						       const struct kfd_ioctl_acquire_vm_args *args)
{
	struct file *node __free(fput) = fget(args->drm_fd);
	u32 gpu = args->gpu_id - AMD_GPU_ID(0);

	if (!node || node->f_op != &amd_drm_operations || gpu >= AMD_GPUS)
		return -EINVAL;
	file->acquired[gpu] = true;
	return 0;
}

static __attribute__((noipa)) int
kfd_ioctl_alloc_memory_of_gpu(struct file *unused, struct amd_file *file,
			      struct kfd_ioctl_alloc_memory_of_gpu_args *args)
{
	u32 gpu = args->gpu_id - AMD_GPU_ID(0), handle = 0;
	int error;

	if (gpu >= AMD_GPUS || !file->acquired[gpu])
		return -ENODEV;
	error = amd_buffer_new(file, args->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM ? gpu : -1,
			       args->size, &handle);
	args->handle = (u64)args->gpu_id << 32 | handle;
	return error;
}

static int dispatch(struct file *file, unsigned int number, void *data)
{
	struct kfd_ioctl_import_dmabuf_args *import = data;
	struct amd_file *state = file->private_data;
	struct export_args *export = data;

	switch (number) {
	case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
		return kfd_ioctl_acquire_vm(file, state, data);
	case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
		return kfd_ioctl_alloc_memory_of_gpu(file, state, data);
	case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
		return amd_buffer_free(state, *(u64 *)data);
	case KFD_EXPORT_DMABUF:
		export->fd = amd_buffer_export(state, export->handle);
		return min(export->fd, 0);
	case _IOC_NR(AMDKFD_IOC_IMPORT_DMABUF):
		import->handle = (u64)import->gpu_id << 32;
		return amd_buffer_import(state, import->dmabuf_fd, (u32 *)&import->handle);
	default:
		return 0;
	}
}

static long kfd_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	return amd_ioctl(file, request, arg, dispatch);
}

const struct file_operations amd_kfd_operations = {
	.owner = THIS_MODULE,
	.open = amd_file_open,
	.release = amd_file_release,
	.unlocked_ioctl = kfd_ioctl,
};
