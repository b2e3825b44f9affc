// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The nvidia module: its character devices and their open files. */
#include <linux/fdtable.h>
#include <linux/module.h>
#include <linux/poll.h>

#include "sim.h"

/* Majors that the real module reserves. Nothing answers on them here. */
static struct {
	const char *name;
	unsigned int minors;
	dev_t first;
} regions[] = {
	{ "nvidia-caps", 8192 },
	{ "nvidia-nvlink", 1 },
	{ "nvidia-nvswitch", 256 },
};

static int nvidia_open(struct inode *inode, struct file *file)
{
	unsigned int minor = iminor(inode);
	struct sim_file *state;

	if (minor >= SIM_GPUS && minor != NV_MINOR_CTL)
		return -ENODEV;
	atomic64_inc(&sim_stats.opens[minor]);

	state = kzalloc(sizeof(*state), GFP_KERNEL);
	if (!state)
		return -ENOMEM;
	state->gpu = minor == NV_MINOR_CTL ? NULL : &sim_gpus[minor];
	xa_init(&state->exports);
	file->private_data = state;
	return 0;
}

static int nvidia_close(struct inode *inode, struct file *file)
{
	struct sim_file *state = file->private_data;

	mutex_lock(&rm_lock);
	sim_clients_free(state);
	mutex_unlock(&rm_lock);
	sim_exports_free(state);
	sim_pages_put(state->map_pages);
	if (state->control)
		fput(state->control);
	kfree(state);
	return 0;
}

static long nvidia_frontend_unlocked_ioctl(struct file *file, unsigned int request,
					   unsigned long arg)
{
	return nvidia_ioctl(file_inode(file), file, request, arg);
}

/* No event ever fires. Without a handler, poll would report the file as always ready. */
static __poll_t nvidia_poll(struct file *file, poll_table *wait)
{
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = nvidia_open,
	.release = nvidia_close,
	.unlocked_ioctl = nvidia_frontend_unlocked_ioctl,
	.compat_ioctl = nvidia_frontend_unlocked_ioctl,
	.mmap = nvidia_mmap,
	.poll = nvidia_poll,
};

struct file *sim_fget(int fd)
{
	struct file *file = fget(fd);

	if (!file || file->f_op == &operations)
		return file;
	fput(file);
	return NULL;
}

static int is_open_on(const void *gpu, struct file *file, unsigned int fd)
{
	const struct sim_file *state = file->private_data;

	return file->f_op == &operations && state->gpu == gpu;
}

bool sim_caller_has_open(const struct sim_gpu *gpu)
{
	return iterate_fd(current->files, 0, is_open_on, gpu);
}

static void unregister_regions(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(regions); i++)
		if (regions[i].first)
			unregister_chrdev_region(regions[i].first, regions[i].minors);
}

static int __init nvidia_init(void)
{
	int error = sim_proc_create();

	if (error)
		return error;
	for (size_t i = 0; i < ARRAY_SIZE(regions) && !error; i++)
		error = alloc_chrdev_region(&regions[i].first, 0, regions[i].minors,
					    regions[i].name);
	if (!error)
		error = register_chrdev(NV_MAJOR, "nvidia-frontend", &operations);
	if (error) {
		unregister_regions();
		sim_proc_remove();
	}
	return error;
}

static void __exit nvidia_exit(void)
{
	unregister_chrdev(NV_MAJOR, "nvidia-frontend");
	unregister_regions();
	sim_proc_remove();
}

module_init(nvidia_init);
module_exit(nvidia_exit);
MODULE_DESCRIPTION("Simulated NVIDIA GPU driver for the gpuguard lab");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(NV_VERSION);
SIM_VERSION_PARAMETER;
