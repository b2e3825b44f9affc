#include "attest/broker/folder.h"

#include <fcntl.h>
#include <ftw.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "attest/evidence/bytes.h"
#include "base/clock.h"

#define COPY_SIZE_MAX (1 << 16)

char *folder_path(char path[static PATH_MAX], const char *folder, const char *name)
{
	if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
		*path = '\0';
	return path;
}

int folder_make(const char *path, struct error *error)
{
	cleanup_free char *copy = strdup(path);
	cleanup_close int fd = -EBADF;
	const char *parent = dirname(copy);
	int r;

	if (access(path, F_OK) == 0)
		return 0;
	if (errno == ENOENT && *path && strcmp(parent, path) != 0 &&
	    (r = folder_make(parent, error)) < 0)
		return r;
	if ((mkdir(path, 0700) < 0 && errno != EEXIST) ||
	    (fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0 || fsync(fd) < 0)
		return error_set(error, -errno, "cannot make %s: %m", path);
	return 0;
}

static int file_copy(const char *from, const char *to, bool durable, struct error *error)
{
	cleanup_bytes struct bytes bytes = {};
	cleanup_close int fd = -EBADF;
	int r = bytes_read(from, COPY_SIZE_MAX, &bytes, error);

	if (r < 0)
		return r;
	if (durable)
		return bytes_write(to, bytes, 0600, error);
	errno = ENOSPC; /* for a short write */
	fd = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || write(fd, bytes.data, bytes.len) != (ssize_t)bytes.len)
		return error_set(error, -errno, "cannot write %s: %m", to);
	return 0;
}

int folder_copy(const char *from, const char *to, bool durable, struct error *error)
{
	cleanup_closedir DIR *listing = opendir(from);
	char source[PATH_MAX], target[PATH_MAX];
	const struct dirent *entry;
	struct stat status;
	int r = 0;

	if (!listing)
		return error_set(error, -errno, "cannot read %s: %m", from);
	if (durable)
		r = folder_make(to, error);
	else if (mkdir(to, 0700) < 0)
		r = error_set(error, -errno, "cannot make %s: %m", to);
	while (r == 0 && (entry = readdir(listing))) {
		if (entry->d_name[0] == '.')
			continue;
		folder_path(target, to, entry->d_name);
		if (lstat(folder_path(source, from, entry->d_name), &status) < 0)
			r = error_set(error, -errno, "cannot read %s: %m", source);
		else if (S_ISDIR(status.st_mode))
			r = folder_copy(source, target, durable, error);
		else if (S_ISREG(status.st_mode))
			r = file_copy(source, target, durable, error);
	}
	return r;
}

static int entry_remove(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
	(void)status, (void)kind, (void)walk;
	return remove(path);
}

int folder_remove(const char *path)
{
	return nftw(path, entry_remove, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) < 0 ? -errno : 0;
}

int folder_lock(const char *folder, double wait_s, struct error *error)
{
	const int64_t deadline = deadline_after(wait_s);
	char path[PATH_MAX];
	/* A file open for writing, since NFS locks nothing else. */
	cleanup_close int fd =
		open(folder_path(path, folder, "lock"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0)
		return error_set(error, -errno, "cannot lock %s: %m", folder);
	while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
		if (errno != EWOULDBLOCK)
			return error_set(error, -errno, "cannot lock %s: %m", folder);
		if (!deadline_nap(deadline))
			return error_set(error, -EBUSY, "another command has held %s for %g s",
					 path, wait_s);
	}
	return TAKE_FD(fd);
}
