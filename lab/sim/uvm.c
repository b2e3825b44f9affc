// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The nvidia_uvm module: its two character devices and their commands. */
#include <linux/cdev.h>
#include <linux/module.h>

#include "uvm.h"

#define UVM_MM_INITIALIZE 75

enum {
	MAIN_NODE,
	TOOLS_NODE
};

static const struct file_operations operations;
static struct cdev devices[UVM_MINORS];
static dev_t first_device;

struct uvm_file *uvm_file_of(struct file *file)
{
	return file->f_op == &operations ? file->private_data : NULL;
}

static u32 initialize(struct uvm_file *file, void *params)
{
	const u64 *flags = params;

	if (file->role == UVM_FRESH) {
		file->flags = *flags;
		WRITE_ONCE(file->role, UVM_ADDRESS_SPACE);
	}
	return file->role == UVM_ADDRESS_SPACE && file->flags == *flags ? NV_OK
									: NV_ERR_INVALID_ARGUMENT;
}

static u32 initialize_mm(struct uvm_file *file, void *params)
{
	struct file *other __free(fput) = fget(*(const s32 *)params);

	if (!other || other->f_op != &operations ||
	    READ_ONCE(((struct uvm_file *)other->private_data)->role) != UVM_ADDRESS_SPACE)
		return NV_ERR_INVALID_ARGUMENT;
	if (file->role != UVM_FRESH)
		return NV_ERR_IN_USE;
	WRITE_ONCE(file->role, UVM_MM_HOLDER);
	return NV_OK;
}

static u32 create_range_group(struct uvm_file *file, void *params)
{
	*(u64 *)params = ++file->last_range_group;
	return NV_OK;
}

static u32 succeed(struct uvm_file *file, void *params)
{
	return NV_OK;
}

static u32 unsupported(struct uvm_file *file, void *params)
{
	return NV_ERR_NOT_SUPPORTED;
}

/* A request is a plain number with no size in it; the size is fixed for each driver version. */
static const struct command {
	u32 number;
	u16 size, status_offset;
	u32 (*handle)(struct uvm_file *file, void *params);
	unsigned int node;
} commands[] = {
	{ UVM_INITIALIZE, 16, 8, initialize },
	{ UVM_MM_INITIALIZE, 8, 4, initialize_mm },
	{ 23, 16, 8, create_range_group },
	{ 24, 16, 8, succeed },                        /* DESTROY_RANGE_GROUP */
	{ 25, 32, 28 },                                /* REGISTER_GPU_VASPACE */
	{ 26, 20, 16, succeed },                       /* UNREGISTER_GPU_VASPACE */
	{ 27, 56, 48 },                                /* REGISTER_CHANNEL */
	{ 28, 28, 24, succeed },                       /* UNREGISTER_CHANNEL */
	{ 29, 36, 32, succeed },                       /* ENABLE_PEER_ACCESS */
	{ 30, 36, 32, succeed },                       /* DISABLE_PEER_ACCESS */
	{ 31, 32, 24, succeed },                       /* SET_RANGE_GROUP */
	{ 33, 1200, 1196 },                            /* MAP_EXTERNAL_ALLOCATION */
	{ 34, 24, 16 },                                /* FREE */
	{ 37, 40, 36 },                                /* REGISTER_GPU */
	{ 38, 20, 16, succeed },                       /* UNREGISTER_GPU */
	{ 39, 8, 4, succeed },                         /* PAGEABLE_MEM_ACCESS */
	{ 40, 272, 264, succeed },                     /* PREVENT_MIGRATION_RANGE_GROUPS */
	{ 41, 272, 264, succeed },                     /* ALLOW_MIGRATION_RANGE_GROUPS */
	{ 42, 40, 32, uvm_api_check_span },            /* SET_PREFERRED_LOCATION */
	{ 43, 24, 16, uvm_api_check_span },            /* UNSET_PREFERRED_LOCATION */
	{ 44, 24, 16, uvm_api_check_span },            /* ENABLE_READ_DUPLICATION */
	{ 45, 24, 16, uvm_api_check_span },            /* DISABLE_READ_DUPLICATION */
	{ 46, 40, 32, uvm_api_check_span },            /* SET_ACCESSED_BY */
	{ 47, 40, 32, uvm_api_check_span },            /* UNSET_ACCESSED_BY */
	{ 51, 80, 72, uvm_api_check_span },            /* MIGRATE */
	{ 53, 32, 24, succeed },                       /* MIGRATE_RANGE_GROUP */
	{ 54, 20, 16, unsupported },                   /* ENABLE_SYSTEM_WIDE_ATOMICS */
	{ 55, 20, 16, unsupported },                   /* DISABLE_SYSTEM_WIDE_ATOMICS */
	{ 56, 56, 48, uvm_tools_init, TOOLS_NODE },    /* TOOLS_INIT_EVENT_TRACKER */
	{ 57, 8, 4, unsupported, TOOLS_NODE },         /* TOOLS_SET_NOTIFICATION_THRESHOLD */
	{ 58, 16, 8, uvm_tools_enable, TOOLS_NODE },   /* TOOLS_EVENT_QUEUE_ENABLE_EVENTS */
	{ 59, 16, 8, unsupported, TOOLS_NODE },        /* TOOLS_EVENT_QUEUE_DISABLE_EVENTS */
	{ 60, 16, 8, unsupported, TOOLS_NODE },        /* TOOLS_ENABLE_COUNTERS */
	{ 61, 16, 8, unsupported, TOOLS_NODE },        /* TOOLS_DISABLE_COUNTERS */
	{ 62, 40, 32, unsupported },                   /* TOOLS_READ_PROCESS_MEMORY */
	{ 63, 40, 32, unsupported },                   /* TOOLS_WRITE_PROCESS_MEMORY */
	{ 64, 16, 12, unsupported },                   /* TOOLS_GET_PROCESSOR_UUID_TABLE */
	{ 65, 40, 32, uvm_api_create_range },          /* MAP_DYNAMIC_PARALLELISM_REGION */
	{ 66, 40, 32 },                                /* UNMAP_EXTERNAL */
	{ 67, 4, 0, succeed },                         /* TOOLS_FLUSH_EVENTS */
	{ 68, 1184, 1176, uvm_api_create_range },      /* ALLOC_SEMAPHORE_POOL */
	{ 69, 4, 0, succeed },                         /* CLEAN_UP_ZOMBIE_RESOURCES */
	{ 70, 24, 20, succeed },                       /* PAGEABLE_MEM_ACCESS_ON_GPU */
	{ 71, 24, 20, uvm_api_check_span },            /* POPULATE_PAGEABLE */
	{ 72, 24, 16, uvm_api_check_span },            /* VALIDATE_VA_RANGE */
	{ 73, 24, 16 },                                /* CREATE_EXTERNAL_RANGE */
	{ 74, 40, 32, uvm_api_check_span },            /* MAP_EXTERNAL_SPARSE */
	{ 76, 56, 48, uvm_tools_init_v2, TOOLS_NODE }, /* TOOLS_INIT_EVENT_TRACKER_V2 */
};

static const struct command *find_command(unsigned int node, unsigned int number)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].number == number && commands[i].node == node)
			return &commands[i];
	return NULL;
}

unsigned int uvm_branch(void)
{
	return simple_strtoul(THIS_MODULE->version, NULL, 10);
}

unsigned int uvm_max_gpus(void)
{
	return uvm_branch() < 550 ? 32 : 256;
}

static struct command command_for_version(struct command command)
{
	int growth = 0;

	if (command.number == 33)
		growth = (uvm_max_gpus() - 32) * sizeof(struct uvm_gpu_attributes);
	else if (command.number == 34 && uvm_branch() >= 590)
		growth = -8;
	command.size += growth;
	command.status_offset += growth;
	return command;
}

static noinline u32 uvm_ioctl(const struct command *command, struct uvm_file *file, void *params)
{
	bool needs_address_space = command->node == MAIN_NODE &&
				   command->number != UVM_INITIALIZE &&
				   command->number != UVM_MM_INITIALIZE;

	guard(mutex)(&file->lock);
	if (needs_address_space && file->role != UVM_ADDRESS_SPACE)
		return NV_ERR_ILLEGAL_ACTION;
	switch (command->number) {
	case 25:
		return uvm_api_register_gpu_va_space(params, file);
	case 27:
		return uvm_api_register_channel(params, file);
	case 33:
		return uvm_api_map_external_allocation(params, file);
	case 34:
		return uvm_api_free(params, file);
	case 37:
		return uvm_api_register_gpu(params, file);
	case 66:
		return uvm_api_unmap_external(params, file);
	case 73:
		return uvm_api_create_external_range(params, file);
	default:
		return command->handle(file, params);
	}
}

static long uvm_unlocked_ioctl_entry(struct file *file, unsigned int number, unsigned long arg)
{
	unsigned int node = iminor(file_inode(file));
	const struct command *command = find_command(node, number);

	sim_count_uvm_command(number);
	if (!command)
		return number == UVM_DEINITIALIZE && node == MAIN_NODE ? 0 : -EINVAL;

	const struct command sized = command_for_version(*command);

	command = &sized;
	void *params __free(kfree) = memdup_user((void __user *)arg, command->size);
	if (IS_ERR(params))
		return PTR_ERR(no_free_ptr(params));
	*(u32 *)(params + command->status_offset) = uvm_ioctl(command, file->private_data, params);
	return copy_to_user((void __user *)arg, params, command->size) ? -EFAULT : 0;
}

static int uvm_open_entry(struct inode *inode, struct file *file)
{
	struct uvm_file *state = kzalloc(sizeof(*state), GFP_KERNEL);

	sim_count_uvm_open(iminor(inode));
	if (!state)
		return -ENOMEM;
	mutex_init(&state->lock);
	INIT_LIST_HEAD(&state->ranges);
	file->private_data = state;
	return 0;
}

static int uvm_release_entry(struct inode *inode, struct file *file)
{
	uvm_tracker_free(uvm_file_of(file)->tracker);
	uvm_ranges_free(file->private_data);
	kfree(file->private_data);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = uvm_open_entry,
	.release = uvm_release_entry,
	.unlocked_ioctl = uvm_unlocked_ioctl_entry,
	.compat_ioctl = uvm_unlocked_ioctl_entry,
	.mmap = uvm_mmap_entry,
	.poll = uvm_tools_poll,
};

static void remove_devices(unsigned int count)
{
	while (count--)
		cdev_del(&devices[count]);
	unregister_chrdev_region(first_device, UVM_MINORS);
}

static int __init uvm_init(void)
{
	int error = alloc_chrdev_region(&first_device, 0, UVM_MINORS, "nvidia-uvm");

	for (unsigned int i = 0; i < UVM_MINORS && !error; i++) {
		cdev_init(&devices[i], &operations);
		devices[i].owner = THIS_MODULE;
		error = cdev_add(&devices[i], first_device + i, 1);
		if (error)
			remove_devices(i);
	}
	return error;
}

static void __exit uvm_exit(void)
{
	remove_devices(UVM_MINORS);
}

module_init(uvm_init);
module_exit(uvm_exit);
MODULE_DESCRIPTION("Simulated NVIDIA unified memory driver for the gpuguard lab");
MODULE_LICENSE("Dual MIT/GPL");
MODULE_VERSION(NV_VERSION);
SIM_VERSION_PARAMETER;
