#include "code/source.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/size.h"

struct source source_of_fd(int fd, uint64_t start, uint64_t size)
{
	uint64_t reachable = start < INT64_MAX ? INT64_MAX - start : 0;

	return (struct source){ .fd = fd, .start = start, .size = MIN(size, reachable) };
}

struct source source_of_bytes(const void *bytes, uint64_t size)
{
	return (struct source){ .bytes = bytes, .fd = -EBADF, .size = size };
}

static int fail_cut(uint64_t offset, uint64_t size, struct error *error)
{
	error_set(error, -ENODATA, "cut short: %" PRIu64 " bytes are needed",
		  source_end(offset, size));
	return -ENODATA;
}

int source_slice(const struct source *source, uint64_t offset, uint64_t size, struct source *ret,
		 struct error *error)
{
	if (source_end(offset, size) > source->size)
		return fail_cut(offset, size, error);
	*ret = *source;
	ret->size = size;
	if (ret->bytes)
		ret->bytes += offset;
	else
		ret->start += offset;
	return 0;
}

ssize_t source_read_some(const struct source *source, uint64_t offset, void *to, size_t size,
			 struct error *error)
{
	size_t done = 0;

	if (offset >= source->size)
		return 0;
	size = MIN(size, source->size - offset);
	if (source->bytes) {
		memcpy(to, source->bytes + offset, size);
		return size;
	}
	while (done < size) {
		ssize_t got = pread(source->fd, (char *)to + done, size - done,
				    source->start + offset + done);

		/* EIO is how /proc/PID/mem says that a mapping has ended. */
		if (got == 0 || (got < 0 && errno == EIO))
			break;
		if (got > 0)
			done += got;
		else if (errno != EINTR)
			return error_set(error, -errno, "cannot read: %m");
	}
	return done;
}

int source_read(const struct source *source, uint64_t offset, void *to, size_t size,
		struct error *error)
{
	ssize_t got = source_read_some(source, offset, to, size, error);

	if (got < 0)
		return got;
	return (size_t)got == size ? 0 : fail_cut(offset, size, error);
}

int source_load(const struct source *source, uint64_t offset, size_t size, void *ret,
		struct error *error)
{
	cleanup_free char *copy = NULL;
	char last;
	int r;

	/* The last byte first, so that a false size costs no memory. */
	if (size > 0 &&
	    (r = source_read(source, source_end(offset, size - 1), &last, 1, error)) < 0)
		return r;
	copy = malloc(size + 1);
	if (!copy)
		return error_set(error, -ENOMEM, "%m");
	r = source_read(source, offset, copy, size, error);
	if (r < 0)
		return r;
	copy[size] = '\0';
	memcpy(ret, &(void *){ TAKE_PTR(copy) }, sizeof(void *));
	return 0;
}

int source_check_size(const char *what, uint64_t size, uint64_t limit, struct error *error)
{
	char text[SIZE_TEXT];

	if (size <= limit)
		return 0;
	return error_set(error, -EFBIG, "too large: %s is over the limit of %s", what,
			 size_format(limit, text));
}
