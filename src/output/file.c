#include "output/file.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

#define BACKLOG_MAX (1 << 20)
#define DRAIN_TIMEOUT_S 1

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

static int file_open(struct output_file *output, const char *path, struct error *error)
{
	int fd = STDOUT_FILENO;

	if (path)
		fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0600);
	if (fd < 0)
		return error_set(error, -errno, "cannot open %s: %m", path);
	*output = (struct output_file){ path, fd, NULL, path && file_ends_mid_line(path, fd) };
	return 0;
}

int output_file_open(struct output_file *output, struct event_base *base, const char *path,
		     struct error *error)
{
	int r = file_open(output, path, error);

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
	if (evbuffer_get_length(backlog) > BACKLOG_MAX)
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
	struct iovec parts[] = { { "\n", output->mid_line }, { (char *)line, len } };
	size_t first = 0;

	if (output->stream)
		return stream_write(output->stream, line, len);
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

	if (!output->path || output->stream ||
	    (stat(output->path, &named) == 0 && fstat(old, &open) == 0 &&
	     named.st_dev == open.st_dev && named.st_ino == open.st_ino))
		return;
	if (file_open(output, output->path, &ignored) == 0)
		close(old);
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
