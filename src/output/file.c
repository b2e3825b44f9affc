#include "output/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/cleanup.h"

static bool file_ends_mid_line(const char *path, int written)
{
	cleanup_close int fd = -EBADF;
	struct stat status;
	char last;

	if (fstat(written, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && pread(fd, &last, 1, status.st_size - 1) == 1 && last != '\n';
}

int output_file_open(struct output_file *output, const char *path, struct error *error)
{
	int fd = STDOUT_FILENO;

	if (path)
		fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_set(error, -errno, "cannot open %s: %m", path);
	*output = (struct output_file){ path, fd, path && file_ends_mid_line(path, fd) };
	return 0;
}

/* After a write that a full disk cut short, the next event starts on a line of its own. */
int output_file_write(struct output_file *output, const char *line, size_t len)
{
	struct iovec parts[] = { { "\n", output->mid_line }, { (char *)line, len } };
	size_t first = 0;

	while (first < ARRAY_SIZE(parts)) {
		ssize_t done = writev(output->fd, parts + first, (int)(ARRAY_SIZE(parts) - first));

		if (done < 0 && errno != EINTR)
			return -errno;
		if (done <= 0)
			continue;
		output->mid_line = true;
		for (; first < ARRAY_SIZE(parts) && (size_t)done >= parts[first].iov_len; first++)
			done -= (ssize_t)parts[first].iov_len;
		if (first < ARRAY_SIZE(parts)) {
			parts[first].iov_base = (char *)parts[first].iov_base + done;
			parts[first].iov_len -= done;
		}
	}
	output->mid_line = false;
	return 0;
}

void output_file_follow(struct output_file *output)
{
	struct stat named, open;
	struct error ignored;
	int old = output->fd;

	if (!output->path || (stat(output->path, &named) == 0 && fstat(old, &open) == 0 &&
			      named.st_dev == open.st_dev && named.st_ino == open.st_ino))
		return;
	if (output_file_open(output, output->path, &ignored) == 0)
		close(old);
}

void output_file_close(struct output_file *output)
{
	if (output->path)
		close(output->fd);
	output->path = NULL;
}
