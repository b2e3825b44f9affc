#include "base/host.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"

static int own_root = -EBADF;

bool host_is_apart(void)
{
	return strcmp(getenv("GPUGUARD_ENTER_HOST") ?: "", "1") == 0;
}

/* By its folder, since the kubelet replaces a mounted file by swapping a link in there. */
const char *host_own_path(const char *path)
{
	const char *name = path ? strrchr(path, '/') : NULL;
	cleanup_free char *folder = name ? strndup(path, name + 1 - path) : strdup(".");
	int fd = path && folder && host_is_apart() ? open(folder, O_PATH | O_CLOEXEC) : -EBADF;
	char *mapped;

	return fd >= 0 && asprintf(&mapped, "/proc/self/fd/%d/%s", fd, name ? name + 1 : path) > 0
		       ? mapped
		       : path;
}

int host_fork(struct error *error)
{
	static const int passed[] = { SIGCHLD, SIGHUP, SIGINT, SIGTERM };
	sigset_t signals, before;
	int status, number;
	pid_t child;

	if (!host_is_apart())
		return 0;
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(passed); i++)
		sigaddset(&signals, passed[i]);
	signal(SIGCHLD, SIG_DFL);
	sigprocmask(SIG_BLOCK, &signals, &before);
	child = fork();
	if (child < 0)
		return error_set(error, -errno, "cannot start the daemon's process: %m");
	if (child == 0) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		return sigprocmask(SIG_SETMASK, &before, NULL);
	}
	while (waitpid(child, &status, WNOHANG) == 0)
		if (sigwait(&signals, &number) == 0 && number != SIGCHLD)
			kill(child, number);
	_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

int host_enter(struct error *error)
{
	cleanup_close int mounts = -EBADF, cgroups = -EBADF;

	if (!host_is_apart() || own_root >= 0)
		return 0;
	own_root = open("/", O_PATH | O_CLOEXEC);
	mounts = open("/proc/1/ns/mnt", O_RDONLY | O_CLOEXEC);
	cgroups = mounts < 0 ? -EBADF : open("/proc/1/ns/cgroup", O_RDONLY | O_CLOEXEC);
	if (cgroups < 0 || setns(cgroups, CLONE_NEWCGROUP) < 0 || setns(mounts, CLONE_NEWNS) < 0)
		return error_set(
			error, -errno,
			"cannot enter the host's namespaces: %m; the pod needs hostPID, privilege and, under an earlier policy, that policy's key");
	return 0;
}

int host_leave(void)
{
	return own_root >= 0 && (fchdir(own_root) < 0 || chroot(".") < 0) ? -errno : 0;
}
