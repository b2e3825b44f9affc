/* gpu.device and gpu.ioctl. */
#include "bpf/gpu.h"
#include "bpf/respond.h"

#include <asm-generic/ioctl.h>

#define ESC_RM_ALLOC_MEMORY 0x27
#define ESC_RM_ALLOC_OBJECT 0x28
#define ESC_RM_CONTROL 0x2a
#define ESC_RM_ALLOC 0x2b
#define ESC_RM_VID_HEAP_CONTROL 0x4a

/* The start of a module's name, as a little-endian word. */
#define MODULE_NVIDIA 0x61696469766eULL       /* "nvidia" */
#define MODULE_NVIDIA_U 0x755f61696469766eULL /* "nvidia_u" */
#define MODULE_VM 0x6d76ULL                   /* "vm" */

static __always_inline void violation_set_device(struct violation *violation, __u64 file)
{
	__u32 rdev = READ((struct file *)file, f_inode, i_rdev);

	violation->arg[0] = rdev >> MINOR_BITS;
	violation->arg[1] = rdev & ((1 << MINOR_BITS) - 1);
}

__noinline int gpu_device_refuses(tenancy_t actor, __u64 file, enum event_op op)
{
	struct violation violation = VIOLATION(actor, CHECK_DEVICE, .op = op);

	violation_set_device(&violation, file);
	return violation_respond(&violation);
}

__noinline int gpu_ioctl_refuses(tenancy_t actor, __u64 file, enum event_op op, __u32 request,
				 __u64 command)
{
	struct violation violation =
		VIOLATION(actor, CHECK_IOCTL, .op = op, .arg = { 0, 0, request, command });

	violation_set_device(&violation, file);
	return violation_respond(&violation);
}

__noinline int gpu_command_allowed(tenancy_t actor, enum gpu_kind kind, __u32 number)
{
	struct command_key key = { .kind = kind, .number = number };
	const __u32 *listed = bpf_map_lookup_elem(&commands, &key);
	__u32 groups = listed ? *listed : gpu_unlisted_groups(kind, number);

	if (groups & tenant_config(actor)->gpu_groups)
		return true;

	key.tenant = tenancy_slot(actor);
	key.bank = tenancy_bank(actor);
	listed = bpf_map_lookup_elem(&commands, &key);
	return listed ? *listed : false;
}

/*
 * The number space of a file's requests, or GPU_KIND_COUNT if it is not NVIDIA's. A dynamic major
 * is known by the module that serves it, so it does not matter when the driver was loaded.
 */
static __always_inline enum gpu_kind file_kind(struct file *file, __u32 rdev)
{
	const struct module *module;
	__u64 name;

	if (rdev >> MINOR_BITS == NVIDIA_MAJOR)
		return (__u8)rdev == NVIDIA_MINOR_MODESET ? GPU_KIND_MODESET : GPU_KIND_ESCAPE;
	module = file->f_op->owner;
	if (!module)
		return GPU_KIND_COUNT;
	name = *(const __u64 *)module->name;
	if (name == MODULE_NVIDIA)
		return GPU_KIND_NVLINK;
	if (name == MODULE_NVIDIA_U && *(const __u64 *)&module->name[8] == MODULE_VM)
		return GPU_KIND_UVM;
	return GPU_KIND_COUNT;
}

/*
 * Language runtimes send these to every file that they open. The VFS answers the FIO requests
 * itself, and the terminal queries have numbers that no escape or UVM command has.
 */
static __always_inline bool request_is_generic(__u32 request)
{
	switch (request) {
	case 0x5401: /* TCGETS */
	case 0x5413: /* TIOCGWINSZ */
	case 0x5421: /* FIONBIO */
	case 0x5450: /* FIONCLEX */
	case 0x5451: /* FIOCLEX */
	case 0x5452: /* FIOASYNC */
		return true;
	default:
		return false;
	}
}

/* Where an escape's argument says what it does. These offsets hold from driver 535 to 595. */
static __always_inline enum gpu_kind escape_selector(__u32 escape, __u32 *offset)
{
	*offset = escape == ESC_RM_CONTROL || escape == ESC_RM_VID_HEAP_CONTROL ? 8 : 12;
	switch (escape) {
	case ESC_RM_ALLOC:
	case ESC_RM_ALLOC_OBJECT:
		return GPU_KIND_CLASS;
	case ESC_RM_ALLOC_MEMORY:
		return GPU_KIND_MEMORY;
	case ESC_RM_CONTROL:
		return GPU_KIND_CONTROL;
	case ESC_RM_VID_HEAP_CONTROL:
		return GPU_KIND_HEAP;
	default:
		return GPU_KIND_COUNT;
	}
}

static __always_inline int ioctl_refuse(tenancy_t actor, struct file *file, enum event_op op,
					__u32 request, enum gpu_kind kind, __u32 number)
{
	__u64 command = (__u64)kind << 32 | number;

	return gpu_ioctl_refuses(actor, address_of(file), op, request, command) ? -EPERM : 0;
}

/*
 * An argument that cannot be read is refused, since the tenant could map it before the driver
 * looks. Only a sleepable program faults pages in; there it gives the driver's own answer.
 */
static __always_inline int escape_check(tenancy_t actor, struct file *file, __u32 request,
					const char *argument, bool sleepable)
{
	__u32 escape = _IOC_NR(request), offset, number = 0;
	enum gpu_kind kind = escape_selector(escape, &offset);
	long error = -EINVAL;

	if (kind == GPU_KIND_COUNT)
		return 0;
	if (_IOC_SIZE(request) >= offset + sizeof(number))
		error = sleepable ? bpf_copy_from_user(&number, sizeof(number), argument + offset)
				  : bpf_probe_read_user(&number, sizeof(number), argument + offset);
	if (error) {
		counter_raise(COUNTER_UNREADABLE_ARGUMENTS);
		if (sleepable && error == -EFAULT)
			return tenant_action(actor, CHECK_IOCTL) >= ACTION_DENY ? -EFAULT : 0;
		return ioctl_refuse(actor, file, OP_GPU_UNREADABLE, request, GPU_KIND_ESCAPE,
				    escape);
	}

	/* The copy may have slept through two reloads, so the bank is looked up again. */
	if (sleepable)
		actor = tenant_current();
	if (gpu_command_allowed(actor, kind, number))
		return 0;
	return ioctl_refuse(actor, file, OP_GPU_COMMAND, request, kind, number);
}

static __always_inline int ioctl_check(void *const *args, bool sleepable, bool compat)
{
	struct file *file = args[0];
	struct inode *inode = file->f_inode;
	__u32 request = (__u64)args[1], number;
	enum gpu_kind kind;
	tenancy_t actor;

	if ((inode->i_mode & S_IFMT) != S_IFCHR)
		return 0;
	kind = file_kind(file, inode->i_rdev);
	if (kind == GPU_KIND_COUNT)
		return 0;
	actor = tenant_current();
	if (!tenancy_slot(actor) || request_is_generic(request))
		return 0;

	/* A descriptor can be inherited, or older than the policy. */
	if (gpu_is_off_limits(actor, inode->i_rdev) &&
	    gpu_device_refuses(actor, address_of(file), OP_GPU_USE))
		return -EPERM;
	if (!tenant_action(actor, CHECK_IOCTL))
		return 0;

	/* The driver ignores an escape's type and direction. UVM compares the whole request. */
	number = kind == GPU_KIND_ESCAPE ? _IOC_NR(request) : request;
	if (compat || syscall_is_compat())
		return ioctl_refuse(actor, file, OP_GPU_COMPAT, request, kind, number);
	if (!gpu_command_allowed(actor, kind, number))
		return ioctl_refuse(actor, file, OP_GPU_COMMAND, request, kind, number);
	return kind == GPU_KIND_ESCAPE ? escape_check(actor, file, request, args[2], sleepable) : 0;
}

SEC("lsm.s/file_ioctl")
int lsm_file_ioctl(void *const *args)
{
	return ioctl_check(args, true, false);
}

SEC("fmod_ret/security_file_ioctl")
int mod_file_ioctl(void *const *args)
{
	return ioctl_check(args, false, false);
}

/* On kernels without this hook, 32-bit callers pass through the one above. */
OPTIONAL_HOOK(file_ioctl_compat)
{
	return ioctl_check(args, false, true);
}
