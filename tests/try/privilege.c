#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/module.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "try.h"

ACTION(userns, 0, "")
{
	return result_of(unshare(CLONE_NEWUSER));
}

ACTION(mount, 1, "DIR")
{
	return result_of(mount("marker", args[0], "tmpfs", 0, NULL));
}

ACTION(umount, 1, "DIR")
{
	return result_of(umount(args[0]));
}

/* A file system that is attached nowhere. */
ACTION(fsmount, 0, "")
{
	int context = (int)must(fsopen("tmpfs", 0), "fsopen");

	return result_of(fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0));
}

ACTION(move_mount, 2, "SOURCE DIR")
{
	int tree = (int)must(open_tree(AT_FDCWD, args[0], OPEN_TREE_CLONE), "open_tree");

	return result_of(move_mount(tree, "", AT_FDCWD, args[1], MOVE_MOUNT_F_EMPTY_PATH));
}

ACTION(module, 1, "FILE")
{
	int flags = strstr(args[0], ".ko.") ? MODULE_INIT_COMPRESSED_FILE : 0;

	return result_of(
		syscall(SYS_finit_module, must(open(args[0], O_RDONLY), "open"), "", flags));
}

ACTION(bpf_map, 0, "")
{
	union bpf_attr map = {
		.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = 4, .max_entries = 1
	};

	return result_of(syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof(map)));
}

ACTION(bpf_pinned, 1, "PIN")
{
	static union bpf_attr object;

	object.pathname = (unsigned long)args[0];
	return result_of(syscall(SYS_bpf, BPF_OBJ_GET, &object, sizeof(object)));
}

/* Passes the hook and then fails with EBUSY, since the new root is the old one. */
ACTION(pivot_root, 0, "")
{
	return syscall(SYS_pivot_root, "/", "/") < 0 && errno != EBUSY ? -errno : 0;
}

/* Unloads the crash kernel, of which there is none. */
ACTION(kexec, 0, "")
{
	return result_of(syscall(SYS_kexec_load, 0, 0, NULL, 1));
}

/* Unlike mount(8), leaves links for the kernel to follow. */
ACTION(bind, 2, "SOURCE TARGET [STEP...]")
{
	return then(result_of(mount(args[0], args[1], NULL, MS_BIND | MS_REC, NULL)), args + 2);
}

ACTION(pivot, 1, "DIR [STEP...]")
{
	must(chdir(args[0]), "chdir");
	return then(result_of(syscall(SYS_pivot_root, ".", ".")) ?: result_of(umount2(".", MNT_DETACH)) ?: result_of(chdir("/")), args + 1);
}

ACTION(move_root, 1, "DIR [STEP...]")
{
	must(chdir(args[0]), "chdir");
	return then(result_of(mount(".", "/", NULL, MS_MOVE, NULL)) ?: result_of(chroot(".")),
		    args + 1);
}
