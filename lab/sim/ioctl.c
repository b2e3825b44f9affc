// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Moves requests between user space and the driver. */
#include "sim.h"

noinline u32 os_memcpy_from_user(void *to, const void __user *from, u32 size)
{
	return copy_from_user(to, from, size) ? NV_ERR_INVALID_ADDRESS : NV_OK;
}

noinline u32 os_memcpy_to_user(void __user *to, const void *from, u32 size)
{
	return copy_to_user(to, from, size) ? NV_ERR_INVALID_ADDRESS : NV_OK;
}

static void count_escape(u32 escape)
{
	atomic64_inc(escape < ARRAY_SIZE(sim_stats.escapes) ? &sim_stats.escapes[escape]
							    : &sim_stats.other_escapes);
}

/* Like the real driver, reads only the request's number and size, never its type or direction. */
int nvidia_ioctl(struct inode *inode, struct file *file, unsigned int request, unsigned long arg)
{
	struct sim_file *state = file->private_data;
	struct nv_xfer call = { _IOC_NR(request), _IOC_SIZE(request), arg };

	count_escape(call.escape);
	if (call.escape == NV_ESC_IOCTL_XFER_CMD) {
		if (call.size != sizeof(call))
			return -EINVAL;
		if (copy_from_user(&call, (void __user *)arg, sizeof(call)))
			return -EFAULT;
		if (call.size > NV_MAX_IOCTL_SIZE)
			return -EINVAL;
		count_escape(call.escape);
	}

	void *data __free(kfree) = kmalloc(call.size, GFP_KERNEL);
	if (!data)
		return -ENOMEM;
	if (copy_from_user(data, u64_to_user_ptr(call.pointer), call.size))
		return -EFAULT;

	int result = sim_card_ioctl(state, call.escape, data, call.size);
	if (call.escape == NV_ESC_EXPORT_TO_DMABUF_FD && state->gpu &&
	    call.size == sizeof(struct nv_dma_buf_export)) {
		((struct nv_dma_buf_export *)data)->status = nv_dma_buf_export(state->gpu, data);
		result = 0;
	}
	if (result == -ENOIOCTLCMD)
		result = rm_ioctl(NULL, state->gpu, state, call.escape, data, call.size) ? -EINVAL
											 : 0;

	/* Also after an error: a failed version check returns the driver's version. */
	return copy_to_user(u64_to_user_ptr(call.pointer), data, call.size) ? -EFAULT : result;
}
