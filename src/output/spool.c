/*
 * Nothing here calls fsync(), which would hold up the event loop. What a power cut leaves behind is
 * caught by the checksums, and a newline is enough to find the next good record.
 */
#include "output/spool.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <zlib.h>

#define NAME_PREFIX "v1-"
#define NAME_SIZE (sizeof(NAME_PREFIX) + 16)
#define CHECKSUM_LEN 9 /* with its space */
#define HEADER_PREFIX "gpuguard-spool 1 "
#define HEADER_LEN (CHECKSUM_LEN + sizeof(HEADER_PREFIX) - 1 + 16 + 1)
#define SEGMENT_SIZE_MAX (4 << 20)

struct segment {
	uint64_t number;
	int fd;
	uint64_t offset;
};

struct spool {
	const char *path;
	struct sink *sink;
	int dir;
	uint64_t bytes; /* of all segments */
	bool foreign;
	struct segment head; /* being read */
	struct segment tail; /* being written; never one of an earlier run, whose end may be torn */
	size_t peeked;
	char buffer[SPOOL_BATCH_BYTES];
};

static const char *segment_name(uint64_t number, char name[static NAME_SIZE])
{
	snprintf(name, NAME_SIZE, NAME_PREFIX "%016" PRIx64, number);
	return name;
}

/* 0 if the name is not a segment's. */
static uint64_t segment_number(const char *name)
{
	char canonical[NAME_SIZE];
	uint64_t number =
		strlen(name) == NAME_SIZE - 1 ? strtoull(name + strlen(NAME_PREFIX), NULL, 16) : 0;

	return number <= INT64_MAX && !strcmp(name, segment_name(number, canonical)) ? number : 0;
}

static void segment_close(struct segment *segment)
{
	closep(&segment->fd);
	segment->fd = -EBADF;
	segment->offset = 0;
}

static void checksum_format(const char *line, size_t len, char text[static CHECKSUM_LEN + 1])
{
	snprintf(text, CHECKSUM_LEN + 1, "%08x ", (uint32_t)crc32_z(0, (const Bytef *)line, len));
}

static bool record_is_intact(const char *record, size_t len)
{
	char checksum[CHECKSUM_LEN + 1];

	if (len <= CHECKSUM_LEN || record[len - 1] != '\n')
		return false;
	checksum_format(record + CHECKSUM_LEN, len - CHECKSUM_LEN, checksum);
	return memcmp(record, checksum, CHECKSUM_LEN) == 0;
}

static int record_write(int fd, uint64_t offset, const char *line, size_t len)
{
	char checksum[CHECKSUM_LEN + 1];
	const struct iovec parts[] = { { checksum, CHECKSUM_LEN }, { (char *)line, len } };
	ssize_t done;

	checksum_format(line, len, checksum);
	done = pwritev(fd, parts, ARRAY_SIZE(parts), (off_t)offset);
	return done < 0 ? -errno : (size_t)done < CHECKSUM_LEN + len ? -ENOSPC : 0;
}

static int header_write(int fd, uint64_t delivered)
{
	char text[HEADER_LEN];

	snprintf(text, sizeof(text), HEADER_PREFIX "%016" PRIx64 "\n", delivered);
	return record_write(fd, 0, text, HEADER_LEN - CHECKSUM_LEN);
}

/* With a damaged header, the whole segment is sent again. */
static uint64_t header_read(int fd)
{
	char text[HEADER_LEN + 1] = "";
	uint64_t delivered;

	if (pread(fd, text, HEADER_LEN, 0) != HEADER_LEN || !record_is_intact(text, HEADER_LEN))
		return HEADER_LEN;
	delivered = strtoull(text + CHECKSUM_LEN + strlen(HEADER_PREFIX), NULL, 16);
	return MIN(MAX(delivered, HEADER_LEN), INT64_MAX - SPOOL_BATCH_BYTES);
}

static void spool_account(struct spool *spool)
{
	spool->sink->queued = spool->bytes - MIN(spool->head.offset, spool->bytes);
}

/* Measures the folder afresh, and finds the first segment after the head, or 0. */
static int spool_scan(struct spool *spool, uint64_t *ret_next)
{
	cleanup_close int fd = openat(spool->dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	cleanup_closedir DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return -errno;
	TAKE_FD(fd);
	*ret_next = spool->bytes = 0;
	spool->foreign = false;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		const char *name = entry->d_name;
		uint64_t number = segment_number(name);
		struct stat status;

		spool->foreign |= !number && name[0] == 'v' && isdigit((unsigned char)name[1]);
		if (!number || fstatat(spool->dir, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		spool->bytes += status.st_size;
		if (spool->tail.fd < 0)
			spool->tail.number = MAX(spool->tail.number, number);
		if (number > spool->head.number && (!*ret_next || number < *ret_next))
			*ret_next = number;
	}
	spool_account(spool);
	return 0;
}

static int folder_open(const char *path)
{
	cleanup_free char *parent = strdup(path);
	cleanup_close int fd = -EBADF;

	for (char *slash = parent; slash && *slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(parent, 0700);
		*slash = '/';
	}
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return -errno;
	fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return fd < 0 || flock(fd, LOCK_EX | LOCK_NB) < 0 ? -errno : TAKE_FD(fd);
}

/* Makes the folder again if it has been deleted. */
static void folder_follow(struct spool *spool)
{
	struct stat status;
	int fd;

	if (fstat(spool->dir, &status) < 0 || status.st_nlink ||
	    (fd = folder_open(spool->path)) < 0)
		return;
	close(spool->dir);
	spool->dir = fd;
}

int spool_open(const char *path, struct sink *sink, struct spool **ret, struct error *error)
{
	struct spool *spool = calloc(1, sizeof(*spool));
	uint64_t next;
	int r;

	if (!spool)
		return error_set(error, -ENOMEM, "cannot open the spool: %m");
	spool->path = path;
	spool->sink = sink;
	spool->head.fd = spool->tail.fd = -EBADF;
	spool->dir = folder_open(path);
	r = spool->dir < 0 ? spool->dir : spool_scan(spool, &next);
	if (r == 0) {
		*ret = spool;
		return 0;
	}
	spool_free(spool);
	if (r == -EWOULDBLOCK)
		return error_set(error, r, "another process is using the spool %s", path);
	return error_set(error, r, "cannot open the spool %s: %m", path);
}

static int tail_start(struct spool *spool)
{
	cleanup_close int fd = -EBADF;
	char name[NAME_SIZE];
	int r;

	segment_close(&spool->tail);
	folder_follow(spool);
	fd = openat(spool->dir, segment_name(++spool->tail.number, name),
		    O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;
	r = header_write(fd, HEADER_LEN);
	if (r < 0) {
		unlinkat(spool->dir, name, 0);
		return r;
	}
	spool->tail.fd = TAKE_FD(fd);
	spool->tail.offset = HEADER_LEN;
	spool->bytes += HEADER_LEN;
	return 0;
}

static uint64_t segment_size(const struct spool *spool)
{
	return MIN(spool->sink->capacity / 16, SEGMENT_SIZE_MAX);
}

static int tail_append(struct spool *spool, const char *line, size_t len)
{
	struct segment *tail = &spool->tail;
	uint64_t size = CHECKSUM_LEN + len;
	int r = tail->fd < 0 || tail->offset >= segment_size(spool) ? tail_start(spool) : 0;

	if (r < 0)
		return r;

	r = record_write(tail->fd, tail->offset, line, len);
	if (r < 0) {
		if (ftruncate(tail->fd, (off_t)tail->offset) < 0)
			segment_close(tail);
		return r;
	}
	tail->offset += size;
	spool->bytes += size;
	spool_account(spool);
	return 0;
}

/* The reserve is for spool_defer(), whose lines take room twice until their segment has gone. */
int spool_append(struct spool *spool, const char *line, size_t len)
{
	if (len > SPOOL_BATCH_BYTES - CHECKSUM_LEN)
		return -EMSGSIZE;
	if (spool->bytes + len + 2 * segment_size(spool) > spool->sink->capacity)
		return -ENOBUFS;
	return tail_append(spool, line, len);
}

/* Returns 0 if there is no further segment. */
static int head_advance(struct spool *spool)
{
	char name[NAME_SIZE];
	uint64_t next = 0;
	int r, fd;

	if (spool->head.fd >= 0)
		unlinkat(spool->dir, segment_name(spool->head.number, name), 0);
	segment_close(&spool->head);
	r = spool_scan(spool, &next);
	if (r < 0)
		return r;
	if (!next) {
		/* If there is one, it has been deleted. */
		segment_close(&spool->tail);
		return 0;
	}
	fd = openat(spool->dir, segment_name(next, name), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	spool->head = (struct segment){ next, fd, header_read(fd) };
	return 1;
}

/* Damage is skipped only at the front, so that each record is counted once. */
static void batch_fill(struct spool *spool, size_t len, size_t most, struct spool_batch *batch)
{
	const char *at = spool->buffer, *end = at + len;

	while (at < end && batch->count < most) {
		const char *newline = memchr(at, '\n', end - at);
		size_t size = (newline ? newline + 1 : end) - at;

		if (!newline && at > spool->buffer)
			return;
		if (record_is_intact(at, size)) {
			batch->lines[batch->count++] =
				(struct spool_line){ at + CHECKSUM_LEN, size - CHECKSUM_LEN };
			spool->peeked += size;
		} else if (batch->count) {
			return;
		} else {
			sink_drop(spool->sink, DROP_CORRUPT, 1);
			spool->head.offset += size;
		}
		at += size;
	}
}

int spool_peek(struct spool *spool, size_t most, struct spool_batch *ret)
{
	struct segment *head = &spool->head;
	int r = 1;

	ret->count = spool->peeked = 0;
	while (r > 0 && !ret->count) {
		ssize_t len = head->fd < 0 ? 0
					   : pread(head->fd, spool->buffer, sizeof(spool->buffer),
						   (off_t)head->offset);

		if (len > 0)
			batch_fill(spool, len, MIN(MAX(most, 1), SPOOL_BATCH_MAX), ret);
		else if (len < 0)
			r = -errno;
		else if (head->fd >= 0 && spool->tail.fd >= 0 && head->number == spool->tail.number)
			r = 0;
		else
			r = head_advance(spool);
	}
	spool_account(spool);
	return MIN(r, 0);
}

/* If the header cannot be written, the cost is some repeats after a restart. */
void spool_consume(struct spool *spool)
{
	spool->head.offset += spool->peeked;
	spool->peeked = 0;
	header_write(spool->head.fd, spool->head.offset);
	spool_account(spool);
}

int spool_defer(struct spool *spool, const struct spool_batch *batch)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < batch->count; i++)
		r = tail_append(spool, batch->lines[i].text, batch->lines[i].len);
	if (r == 0)
		spool_consume(spool);
	return r;
}

bool spool_has_foreign(const struct spool *spool)
{
	return spool->foreign;
}

void spool_free(struct spool *spool)
{
	if (!spool)
		return;
	segment_close(&spool->head);
	segment_close(&spool->tail);
	closep(&spool->dir);
	free(spool);
}
