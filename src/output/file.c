#include "output/file.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

#define DRAIN_TIMEOUT_S 1

static bool file_ends_mid_line(const char *path, off_t size)
{
	cleanup_close int fd = size ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -EBADF;
	char last;

	return fd >= 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n';
}

static int file_open(struct output_file *output, const char *path, int flags, struct error *error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC | flags, 0600);
	struct stat status;

	if (fd < 0)
		return error_set(error, -errno, "cannot open %s: %m", path);
	output->path = path;
	output->fd = fd;
	output->size = fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
	output->mid_line = file_ends_mid_line(path, (off_t)output->size);
	return 0;
}

/* The old file stays in use if the new one cannot be opened. */
static int file_reopen(struct output_file *output)
{
	struct error ignored;
	int old = output->fd, r = file_open(output, output->path, O_NONBLOCK, &ignored);

	if (r == 0)
		close(old);
	return r;
}

static bool file_is_named(const struct output_file *output, int flags, struct stat *ret_status)
{
	struct stat named;

	return fstatat(AT_FDCWD, output->path, &named, flags) == 0 &&
	       fstat(output->fd, ret_status) == 0 && named.st_dev == ret_status->st_dev &&
	       named.st_ino == ret_status->st_ino;
}

static const char *generation_path(const char *path, unsigned int number,
				   char text[static PATH_MAX + 16])
{
	snprintf(text, PATH_MAX + 16, "%s.%u", path, number);
	return number ? text : path;
}

/* Only as far as the first gap, so that attempts which keep failing push no file off the end. */
static int generations_shift(const char *path, unsigned int keep)
{
	char from[PATH_MAX + 16], to[PATH_MAX + 16];
	unsigned int last = 1;

	while (last < keep && access(generation_path(path, last, to), F_OK) == 0)
		last++;
	for (; last > 0; last--)
		if (rename(generation_path(path, last - 1, from), generation_path(path, last, to)))
			return -errno;
	return 0;
}

static bool file_is_full(const struct output_file *output, size_t len)
{
	return output->max_size && output->size && output->size + len > output->max_size;
}

static void file_rotate(struct output_file *output, size_t len)
{
	struct stat status;

	/* Another program may have rotated or truncated it. */
	output_file_follow(output);

	/* A link, such as /dev/stdout, or a device is not ours to rename. */
	if (!file_is_named(output, AT_SYMLINK_NOFOLLOW, &status) || !S_ISREG(status.st_mode)) {
		output->rotation_paused = true;
		return;
	}
	if (!file_is_full(output, len))
		return;
	output->rotation_error =
		generations_shift(output->path, output->keep) ?: file_reopen(output);
	output->rotation_paused = output->rotation_error < 0;
}

/* A new node has no folder for the log, and a pod has no other way to make one there. */
static void folder_make_for(const char *path)
{
	cleanup_free char *copy = path ? strdup(path) : NULL;

	if (copy)
		mkdir(dirname(copy), 0700);
}

int output_file_open(struct output_file *output, struct event_base *base, const char *path,
		     struct error *error)
{
	int r;

	*output = (struct output_file){ .fd = STDOUT_FILENO };
	folder_make_for(path);
	r = path ? file_open(output, path, 0, error) : 0;
	if (r < 0 || !file_unblock(output->fd))
		return r;
	output->stream = bufferevent_socket_new(base, output->fd, 0);
	return output->stream ? 0 : error_set(error, -ENOMEM, "cannot buffer events: %m");
}

static int stream_write(struct bufferevent *stream, const char *line, size_t len)
{
	struct evbuffer *backlog = bufferevent_get_output(stream);

	/* libevent stops writing after an error. */
	if (!(bufferevent_get_enabled(stream) & EV_WRITE))
		return -EPIPE;
	if (evbuffer_get_length(backlog) > OUTPUT_FILE_BACKLOG_MAX)
		return -ENOBUFS;
	return evbuffer_add(backlog, line, len) < 0 ? -ENOMEM : 0;
}

static void stream_drain(struct bufferevent *stream)
{
	struct evbuffer *backlog = bufferevent_get_output(stream);
	int64_t deadline = deadline_after(DRAIN_TIMEOUT_S);

	evbuffer_unfreeze(backlog, true);
	while (evbuffer_get_length(backlog) &&
	       (evbuffer_write(backlog, bufferevent_getfd(stream)) > 0 || deadline_nap(deadline)))
		;
}

/* After a write that a full disk cut short, the next event starts on a line of its own. */
int output_file_write(struct output_file *output, const char *line, size_t len)
{
	struct iovec parts[] = { { "\n", 0 }, { (char *)line, len } };
	size_t first = 0;

	if (output->stream)
		return stream_write(output->stream, line, len);
	if (output->path && !output->rotation_paused && file_is_full(output, len))
		file_rotate(output, len);
	parts[0].iov_len = output->mid_line;
	while (first < ARRAY_SIZE(parts)) {
		ssize_t done = writev(output->fd, parts + first, (int)(ARRAY_SIZE(parts) - first));

		if (done < 0 && errno != EINTR)
			return -errno;
		if (done <= 0)
			continue;
		output->mid_line = true;
		output->size += done;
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
	struct stat status;

	output->rotation_paused = false;
	if (!output->path || output->stream)
		return;
	if (file_is_named(output, 0, &status))
		output->size = status.st_size;
	else if (file_reopen(output) < 0)
		return;
	if (output->size < output->max_size / 2)
		output->rotation_error = 0;
}

void output_file_close(struct output_file *output)
{
	if (output->stream) {
		stream_drain(output->stream);
		bufferevent_free(TAKE_PTR(output->stream));
	}
	if (output->path)
		close(output->fd);
	output->path = NULL;
}
