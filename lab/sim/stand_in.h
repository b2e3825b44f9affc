/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A whole module with one device, which only counts the ioctls that reach it. */
#pragma once

#include <linux/fs.h>
#include <linux/module.h>

static unsigned int calls;
module_param(calls, uint, 0444);

static long stand_in_ioctl(struct file *file, unsigned int request, unsigned long arg)
{
	calls++;
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = stand_in_ioctl,
};

static int major;

static int __init stand_in_init(void)
{
	major = register_chrdev(0, DEVICE_NAME, &operations);
	return min(major, 0);
}

static void __exit stand_in_exit(void)
{
	unregister_chrdev(major, DEVICE_NAME);
}

module_init(stand_in_init);
module_exit(stand_in_exit);
MODULE_DESCRIPTION("Stand-in for " DEVICE_NAME " in the gpuguard lab");
MODULE_LICENSE("Dual MIT/GPL");
