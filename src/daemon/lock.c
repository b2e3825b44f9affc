#include "daemon/lock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "daemon/client.h"

/* A POSIX lock, which a killed daemon gives up before its uprobes are slowly removed. */
int lock_take(double wait_seconds, struct error *error)
{
	int64_t deadline = deadline_after(wait_seconds);
	cleanup_close int fd = -EBADF;

	if (geteuid() != 0)
		return error_set(error, -EPERM, "this command must be run as root");
	if ((mkdir(RUN_DIR, 0700) == 0 || errno == EEXIST) && chmod(RUN_DIR, 0700) == 0)
		fd = open(RUN_DIR "/lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_set(error, -errno, "cannot use " RUN_DIR ": %m");
	while (lockf(fd, F_TLOCK, 0) < 0)
		if (!deadline_nap(deadline))
			return error_set(error, -EBUSY, "another gpuguard daemon is running");
	return TAKE_FD(fd);
}
