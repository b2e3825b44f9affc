#include "daemon/lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "daemon/client.h"

int lock_take(double wait_seconds, struct error *error)
{
	int64_t deadline = deadline_after(wait_seconds);
	cleanup_close int fd = -EBADF;

	if (geteuid() != 0)
		return error_set(error, -EPERM, "this command must be run as root");
	if (mkdir(RUN_DIR, 0700) == 0 || errno == EEXIST)
		fd = open(RUN_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0 || fchmod(fd, 0700) < 0)
		return error_set(error, -errno, "cannot use " RUN_DIR ": %m");
	while (flock(fd, LOCK_EX | LOCK_NB) < 0)
		if (!deadline_nap(deadline))
			return error_set(error, -EBUSY, "another gpuguard daemon is running");
	return TAKE_FD(fd);
}
