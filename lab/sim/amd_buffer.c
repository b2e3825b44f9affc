// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Buffers, which live for as long as a handle or a dma-buf refers to them. */
#include "amd.h"
#include "buffer_file.h"

static DEFINE_MUTEX(lock);
static unsigned long used[AMD_GPUS], calls;
module_param_array(used, ulong, NULL, 0444);
module_param(calls, ulong, 0444);

__attribute__((noipa)) void amdgpu_bo_release_notify(struct amd_buffer *buffer)
{
	if (buffer->gpu >= 0)
		__atomic_sub_fetch(&used[buffer->gpu], buffer->size, __ATOMIC_RELAXED);
}

static void release(struct kref *refs)
{
	struct amd_buffer *buffer = container_of(refs, struct amd_buffer, refs);

	amdgpu_bo_release_notify(buffer);
	kfree(buffer);
}

/* On failure it drops the buffer, as the real one does. */
__attribute__((noipa)) int ttm_bo_init_reserved(void *device, struct amd_buffer *buffer)
{
	kref_init(&buffer->refs);
	if (buffer->gpu < 0 ||
	    __atomic_add_fetch(&used[buffer->gpu], buffer->size, __ATOMIC_RELAXED) <= AMD_GPU_BYTES)
		return 0;
	kref_put(&buffer->refs, release);
	return -ENOMEM;
}

/* Takes over a reference. */
static int handle_new(struct amd_file *file, struct amd_buffer *buffer, u32 *handle)
{
	int error = xa_alloc(&file->buffers, handle, buffer, xa_limit_31b, GFP_KERNEL);

	if (error)
		kref_put(&buffer->refs, release);
	return error;
}

int amd_buffer_new(struct amd_file *file, int gpu, u64 size, u32 *handle)
{
	struct amd_buffer *buffer;

	if (!size || size > SZ_64T)
		return -EINVAL;
	buffer = kmalloc(sizeof(*buffer), GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	buffer->gpu = gpu;
	buffer->size = ALIGN(size, PAGE_SIZE);
	return ttm_bo_init_reserved(NULL, buffer) ?: handle_new(file, buffer, handle);
}

int amd_buffer_free(struct amd_file *file, u32 handle)
{
	struct amd_buffer *buffer = xa_erase(&file->buffers, handle);

	if (!buffer)
		return -EINVAL;
	kref_put(&buffer->refs, release);
	return 0;
}

static void buffer_file_release(struct dma_buf *file)
{
	kref_put(&((struct amd_buffer *)file->priv)->refs, release);
}

int amd_buffer_export(struct amd_file *file, u32 handle)
{
	struct amd_buffer *buffer = xa_load(&file->buffers, handle);

	if (!buffer)
		return -EINVAL;
	kref_get(&buffer->refs);
	return buffer_file_new(buffer, buffer->size);
}

int amd_buffer_import(struct amd_file *file, int fd, u32 *handle)
{
	struct dma_buf *source = dma_buf_get(fd);
	int error = -EINVAL;

	if (IS_ERR(source))
		return PTR_ERR(source);
	if (source->ops == &buffer_file_operations) {
		kref_get(&((struct amd_buffer *)source->priv)->refs);
		error = handle_new(file, source->priv, handle);
	}
	dma_buf_put(source);
	return error;
}

int amd_file_open(struct inode *inode, struct file *file)
{
	int gpu = imajor(inode) == DRM_MAJOR ? iminor(inode) % RENDER_MINOR : 0;
	struct amd_file *state;

	if (gpu >= AMD_GPUS)
		return -ENODEV;
	state = kzalloc(sizeof(*state), GFP_KERNEL);
	if (!state)
		return -ENOMEM;
	xa_init_flags(&state->buffers, XA_FLAGS_ALLOC1);
	state->gpu = gpu;
	file->private_data = state;
	return 0;
}

int amd_file_release(struct inode *inode, struct file *file)
{
	struct amd_file *state = file->private_data;
	struct amd_buffer *buffer;
	unsigned long handle;

	xa_for_each(&state->buffers, handle, buffer)
		amd_buffer_free(state, handle);
	kfree(state);
	return 0;
}

long amd_ioctl(struct file *file, unsigned int request, unsigned long arg,
	       int (*dispatch)(struct file *file, unsigned int number, void *data))
{
	u64 data[16] = {};
	size_t size = min_t(size_t, _IOC_SIZE(request), sizeof(data));
	int error;

	if (copy_from_user(data, (void __user *)arg, size))
		return -EFAULT;
	mutex_lock(&lock);
	calls++;
	error = dispatch(file, _IOC_NR(request), data);
	mutex_unlock(&lock);
	return copy_to_user((void __user *)arg, data, size) ? -EFAULT : error;
}
