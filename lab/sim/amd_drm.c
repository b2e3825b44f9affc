// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The render nodes. Commands that are not modelled succeed with no effect. */
#include <uapi/drm/amdgpu_drm.h>

#include "amd.h"

static __attribute__((noipa)) int
amdgpu_gem_create_ioctl(void *device, union drm_amdgpu_gem_create *data, struct amd_file *file)
{
	return amd_buffer_new(file, data->in.domains & AMDGPU_GEM_DOMAIN_VRAM ? file->gpu : -1,
			      data->in.bo_size, &data->out.handle);
}

static __attribute__((noipa)) int
amdgpu_gem_userptr_ioctl(void *device, struct drm_amdgpu_gem_userptr *data, struct amd_file *file)
{
	return amd_buffer_new(file, -1, data->size, &data->handle);
}

static int dispatch(struct file *file, unsigned int number, void *data)
{
	struct amd_file *state = file->private_data;
	struct drm_prime_handle *prime = data;

	switch (number) {
	case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_CREATE):
		return amdgpu_gem_create_ioctl(NULL, data, state);
	case _IOC_NR(DRM_IOCTL_AMDGPU_GEM_USERPTR):
		return amdgpu_gem_userptr_ioctl(NULL, data, state);
	case _IOC_NR(DRM_IOCTL_GEM_CLOSE):
		return amd_buffer_free(state, ((struct drm_gem_close *)data)->handle);
	case _IOC_NR(DRM_IOCTL_PRIME_HANDLE_TO_FD):
		prime->fd = amd_buffer_export(state, prime->handle);
		return min(prime->fd, 0);
	case _IOC_NR(DRM_IOCTL_PRIME_FD_TO_HANDLE):
		return amd_buffer_import(state, prime->fd, &prime->handle);
	default:
		return 0;
	}
}

static long drm_node_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	return _IOC_TYPE(request) == DRM_IOCTL_BASE ? amd_ioctl(file, request, arg, dispatch)
						    : -ENOTTY;
}

const struct file_operations amd_drm_operations = {
	.owner = THIS_MODULE,
	.open = amd_file_open,
	.release = amd_file_release,
	.unlocked_ioctl = drm_node_ioctl,
};
