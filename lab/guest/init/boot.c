#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <net/if.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "init.h"

static void load_boot_modules(void)
{
	struct dirent **names;
	int count = MUST(scandir("/modules", &names, NULL, alphasort));
	int dir = MUST(open("/modules", O_RDONLY | O_DIRECTORY));

	for (int i = 0; i < count; i++) {
		const char *name = names[i]->d_name;

		if (name[0] != '.') {
			int fd = must(openat(dir, name, O_RDONLY), name);

			must(syscall(SYS_finit_module, fd, "", 0), name);
			close(fd);
		}
		free(names[i]);
	}
	free(names);
	close(dir);
}

static void switch_root(void)
{
	MUST(mount("devtmpfs", "/dev", "devtmpfs", MS_NOSUID, NULL));
	await_device(DISK_ROOT);
	MUST(mount(DISK_ROOT, "/root", "ext4", 0, "noinit_itable"));
	MUST(mount("/dev", "/root/dev", NULL, MS_MOVE, NULL));
	MUST(chdir("/root"));
	MUST(mount(".", "/", NULL, MS_MOVE, NULL));
	MUST(chroot("."));
}

static void mount_kernel_file_systems(void)
{
	enum {
		INERT = MS_NOSUID | MS_NODEV | MS_NOEXEC
	};
	static const struct {
		const char *type, *path;
		unsigned long flags;
		const char *options;
	} mounts[] = {
		{ "proc", "/proc", INERT, NULL },
		{ "sysfs", "/sys", INERT, NULL },
		{ "devpts", "/dev/pts", MS_NOSUID | MS_NOEXEC, "gid=5,mode=620,ptmxmode=666" },
		{ "tmpfs", "/dev/shm", MS_NOSUID | MS_NODEV, NULL },
		{ "tmpfs", "/run", MS_NOSUID | MS_NODEV, "mode=755" },
		{ "cgroup2", "/sys/fs/cgroup", INERT, NULL },
		{ "bpf", "/sys/fs/bpf", INERT, "mode=700" },
		{ "securityfs", "/sys/kernel/security", INERT, NULL },
		{ "debugfs", "/sys/kernel/debug", INERT, NULL },
		{ "tracefs", "/sys/kernel/tracing", INERT, NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mounts); i++) {
		const char *type = mounts[i].type, *path = mounts[i].path;

		mkdir(path, 0755);
		must(mount(type, path, type, mounts[i].flags, mounts[i].options), path);
	}
}

static void mount_modules(void)
{
	struct utsname system;
	char path[PATH_MAX];

	MUST(uname(&system));
	snprintf(path, sizeof(path), "/lib/modules/%s", system.release);
	MUST(mkdir(path, 0755));
	await_device(DISK_MODULES);
	MUST(mount(DISK_MODULES, path, "ext4", 0, "noinit_itable"));
}

/* What udev would add. Opening a node loads its module; a built-in driver has made its own. */
static void populate_dev(void)
{
	MUST(symlink("/proc/self/fd", "/dev/fd"));
	MUST(symlink("/proc/self/fd/0", "/dev/stdin"));
	MUST(symlink("/proc/self/fd/1", "/dev/stdout"));
	MUST(symlink("/proc/self/fd/2", "/dev/stderr"));
	mkdir("/dev/net", 0755);
	mknod("/dev/net/tun", S_IFCHR | 0666, makedev(10, 200));
	mknod("/dev/fuse", S_IFCHR | 0666, makedev(10, 229));
	mknod("/dev/loop-control", S_IFCHR | 0660, makedev(10, 237));
}

static void start_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = MUST(socket(AF_INET, SOCK_DGRAM, 0));

	MUST(ioctl(fd, SIOCSIFFLAGS, &request));
	close(fd);
}

void boot(void)
{
	load_boot_modules();
	switch_root();
	mount_kernel_file_systems();
	mount_modules();
	populate_dev();
	start_loopback();
	MUST(mkdir("/run/lock", 01777));
	MUST(sethostname("lab", 3));
}
