#include "attest/broker/audit.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/uio.h>
#include <time.h>

#include "attest/broker/folder.h"

json_t *audit_record(const char *event, const char *decision, json_t *details)
{
	cleanup_json json_t *taken = details;
	struct timespec now;
	char seconds[32];
	json_t *record;
	struct tm utc;

	clock_gettime(CLOCK_REALTIME, &now);
	strftime(seconds, sizeof(seconds), "%FT%T", gmtime_r(&now.tv_sec, &utc));
	record = json_pack("{si so ss ss}", "schema", AUDIT_SCHEMA, "time",
			   json_sprintf("%s.%03ldZ", seconds, now.tv_nsec / 1000000), "event",
			   event, "decision", decision);
	json_object_update_missing(record, taken);
	return record;
}

/* Returns a descriptor, if the volume has more than this many bytes free. */
static int log_open(const char *store, uint64_t reserve, off_t *ret_size)
{
	char path[PATH_MAX];
	cleanup_close int fd = open(folder_path(path, store, "audit.log"),
				    O_RDWR | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0600);
	struct statvfs volume;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || fstatvfs(fd, &volume) < 0)
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -EMEDIUMTYPE;
	/* Some volumes report no size at all. */
	if (volume.f_blocks && (uint64_t)volume.f_bavail * volume.f_frsize <= reserve)
		return reserve ? -EDQUOT : -ENOSPC;
	*ret_size = status.st_size;
	return TAKE_FD(fd);
}

static int name_sync(const char *store)
{
	cleanup_close int fd = open(store, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 || fsync(fd) < 0 ? -errno : 0;
}

static int line_append(const char *store, char *line, bool grant)
{
	off_t size = 0;
	cleanup_close int fd = log_open(store, grant ? 0 : AUDIT_RESERVE, &size);
	struct iovec parts[] = { { "\n", 0 }, { line, strlen(line) }, { "\n", 1 } };
	char last = '\n';
	ssize_t written;

	if (fd < 0)
		return fd;
	/* A line that a crash cut short must not swallow this one. */
	if (size && pread(fd, &last, 1, size - 1) < 0)
		return -errno;
	parts[0].iov_len = last != '\n';
	/* One append, so that other processes' lines cannot come between its parts. */
	written = writev(fd, parts, ARRAY_SIZE(parts));
	if (written < 0)
		return -errno;
	if ((size_t)written != parts[0].iov_len + parts[1].iov_len + 1)
		return -ENOSPC;
	if (!grant)
		return 0;
	/* The file may be new, after a rotation. */
	return fdatasync(fd) < 0 ? -errno : name_sync(store);
}

static int explain(int r, const char *store, struct error *error)
{
	if (r >= 0)
		return 0;
	if (r == -EMEDIUMTYPE)
		return error_set(error, r, "cannot write %s/audit.log: not a regular file", store);
	if (r == -EDQUOT)
		return error_set(error, r, "cannot write %s/audit.log: its volume is nearly full",
				 store);
	return error_set(error, r, "cannot write %s/audit.log: %m", store);
}

int audit_write(const char *store, const json_t *record, struct error *error)
{
	cleanup_free char *line = json_dumps(record, JSON_COMPACT);
	const bool grant = strcmp(json_text_at(record, "decision"), "denied") != 0;

	return explain(line ? line_append(store, line, grant) : -ENOMEM, store, error);
}

void audit_rotate(const char *store, uint64_t size_max)
{
	char from[PATH_MAX], to[PATH_MAX];
	struct stat status;

	if (!size_max || stat(folder_path(from, store, "audit.log"), &status) < 0 ||
	    (uint64_t)status.st_size < size_max)
		return;
	for (int i = AUDIT_KEPT; i > 0; i--) {
		snprintf(to, sizeof(to), "%s/audit.log.%d", store, i);
		snprintf(from, sizeof(from), i > 1 ? "%s/audit.log.%d" : "%s/audit.log", store,
			 i - 1);
		rename(from, to);
	}
}

int audit_check(const char *store, struct error *error)
{
	off_t size;
	cleanup_close int fd = log_open(store, 0, &size);

	return explain(fd, store, error);
}
