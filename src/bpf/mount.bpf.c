/* The mount hooks: privilege.escalation for a tenant, hook.mount for a hook, and a runtime's
 * progress. */
#include "bpf/privilege.h"
#include "bpf/role.h"

#define MS_REMOUNT 0x20
#define MS_BIND 0x1000
#define MS_MOVE 0x2000
#define MS_PROPAGATION 0x1e0000

static __always_inline bool role_mount_refuses(tenancy_t actor, const struct path *path,
					       __u64 flags)
{
	__u64 dentry = (__u64)READ(path, dentry);
	struct role *role = role_current();

	/* In the kernel's own order of tests. */
	if (!role || (!(flags & (MS_REMOUNT | MS_BIND)) && (flags & MS_PROPAGATION)))
		return false;
	if (!(flags & MS_REMOUNT) && (flags & MS_BIND))
		launch_see_mount(dentry);
	if (hook_mount_refuses(actor, dentry, (__u64)READ(path, mnt),
			       (flags & (MS_REMOUNT | MS_BIND | MS_MOVE)) == MS_MOVE ? OP_PIVOT_ROOT
										     : OP_MOUNT))
		return true;
	if (flags & (MS_BIND | MS_MOVE))
		role->binding = bpf_get_current_pid_tgid();
	return false;
}

HOOK(sb_mount)
{
	tenancy_t actor = tenant_current();

	return tenancy_has_role(actor) ? role_mount_refuses(actor, args[1], (__u64)args[3])
				       : privilege_refuses(actor, OP_MOUNT, args[1]);
}

HOOK(move_mount)
{
	const struct path *path = args[1];
	tenancy_t actor = tenant_current();

	if (!tenancy_has_role(actor))
		return privilege_refuses(actor, OP_MOUNT, path);
	launch_see_mount((__u64)READ(path, dentry));
	return hook_mount_refuses(actor, (__u64)READ(path, dentry), (__u64)READ(path, mnt),
				  OP_MOUNT);
}

/*
 * fsconfig() creates or changes a file system that is usable without being attached anywhere.
 * mount() passes these two hooks as well, and has been judged already.
 */
HOOK(sb_kern_mount)
{
	tenancy_t actor = tenant_current();

	launch_see_overlay(address_of(args[0]));
	if (tenancy_has_role(actor))
		launch_see_superblock(address_of(args[0]));
	return (syscall_number() & 0xffff) == SYS_FSCONFIG &&
	       privilege_refuses(actor, OP_MOUNT, NULL);
}

HOOK(sb_remount)
{
	return (syscall_number() & 0xffff) == SYS_FSCONFIG &&
	       privilege_refuses(tenant_current(), OP_MOUNT, NULL);
}

HOOK(sb_pivotroot)
{
	const struct path *root = args[1];
	tenancy_t actor = tenant_current();

	if (!tenancy_has_role(actor))
		return privilege_refuses(actor, OP_PIVOT_ROOT, root);
	launch_see_pivot();
	return hook_mount_refuses(actor, (__u64)READ(root, dentry), (__u64)READ(root, mnt),
				  OP_MOUNT);
}

/* Unmounting bpffs drops every pin in it. */
static __noinline bool umount_refuses(tenancy_t actor, __u64 dentry, __u64 mount)
{
	struct violation violation = VIOLATION(actor, CHECK_PRIVILEGE, .op = OP_UMOUNT);

	if (READ((struct dentry *)dentry, d_sb, s_magic) == BPF_FS_MAGIC &&
	    tenant_action(actor, CHECK_TAMPER) >= violation.action)
		violation = VIOLATION(actor, CHECK_TAMPER, .op = OP_UMOUNT,
				      .other_tenant = TENANT_GUARD);
	violation.dentry = dentry;
	violation.mount = mount;
	return violation_respond(&violation);
}

HOOK(sb_umount)
{
	struct vfsmount *mount = args[0];
	tenancy_t actor = tenant_current();
	__u64 top = (__u64)READ(mount, mnt_root);

	return tenancy_has_role(actor)
		       ? hook_mount_refuses(actor, top, address_of(mount), OP_UMOUNT)
		       : umount_refuses(actor, top, address_of(mount));
}
