// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The module, its devices, and KFD's topology in sysfs: a CPU node, then one for each GPU. */
#include <linux/device.h>
#include <linux/version.h>

#include "amd.h"

static struct class *class;
static struct device *device;
static int major;

/* In the order of their making, so that they can be dropped in reverse. */
static struct kobject *folders[2 + 3 * (AMD_GPUS + 1)];
static unsigned int folder_count;

static int node_gpu(const struct kobject *node)
{
	return kobject_name(node)[0] - '1';
}

static ssize_t gpu_id_show(struct kobject *node, struct kobj_attribute *unused, char *text)
{
	return sysfs_emit(text, "%d\n", node_gpu(node) < 0 ? 0 : AMD_GPU_ID(node_gpu(node)));
}

static ssize_t node_show(struct kobject *node, struct kobj_attribute *unused, char *text)
{
	return sysfs_emit(text, "simd_count 0\ndrm_render_minor %d\nhive_id 0\n",
			  node_gpu(node) < 0 ? 0 : RENDER_MINOR + node_gpu(node));
}

static ssize_t bank_show(struct kobject *bank, struct kobj_attribute *unused, char *text)
{
	return sysfs_emit(text, "heap_type 1\nsize_in_bytes %llu\nflags 0\n", AMD_GPU_BYTES);
}

static struct kobj_attribute gpu_id = __ATTR_RO(gpu_id);
static struct kobj_attribute node_properties = __ATTR(properties, 0444, node_show, NULL);
static struct kobj_attribute bank_properties = __ATTR(properties, 0444, bank_show, NULL);

static struct kobject *folder_new(struct kobject *parent, const char *name)
{
	return folders[folder_count++] = parent ? kobject_create_and_add(name, parent) : NULL;
}

static int topology_create(void)
{
	struct kobject *nodes = folder_new(folder_new(&device->kobj, "topology"), "nodes");

	for (char name[] = "0"; name[0] <= '0' + AMD_GPUS; name[0]++) {
		struct kobject *node = folder_new(nodes, name);
		struct kobject *bank = folder_new(folder_new(node, "mem_banks"), "0");

		if (!bank || sysfs_create_file(node, &gpu_id.attr) ||
		    sysfs_create_file(node, &node_properties.attr) ||
		    sysfs_create_file(bank, &bank_properties.attr))
			return -ENOMEM;
	}
	return 0;
}

static void amd_exit(void)
{
	while (folder_count)
		kobject_put(folders[--folder_count]);
	if (!IS_ERR_OR_NULL(device))
		device_unregister(device);
	class_destroy(class);
	if (major > 0)
		unregister_chrdev(major, "kfd");
	unregister_chrdev(DRM_MAJOR, "drm");
}

static int __init amd_init(void)
{
	int error = register_chrdev(DRM_MAJOR, "drm", &amd_drm_operations);

	if (error)
		return error;
	major = register_chrdev(0, "kfd", &amd_kfd_operations);
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 4, 0)
	class = class_create("kfd");
#else
	class = class_create(THIS_MODULE, "kfd");
#endif
	if (major > 0 && !IS_ERR(class))
		device = device_create(class, NULL, MKDEV(major, 0), NULL, "kfd");
	error = IS_ERR_OR_NULL(device) ? -ENOMEM : topology_create();
	if (error)
		amd_exit();
	return error;
}

module_init(amd_init);
module_exit(amd_exit);
MODULE_DESCRIPTION("Simulated AMD GPU driver for the gpuguard lab");
MODULE_LICENSE("Dual MIT/GPL");
