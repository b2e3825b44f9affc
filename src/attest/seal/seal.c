/* Walks the input twice: once to refuse what cannot be sealed and to size the bar, once to seal. */
#include "attest/seal/seal.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "attest/seal/entry.h"
#include "attest/seal/io.h"
#include "attest/seal/progress.h"

struct walk {
	struct seal_stream *stream; /* NULL the first time */
	struct seal_totals totals;
	struct progress progress;
	struct stat own[2]; /* the output and what it replaces, which may lie in the input */
	struct stat above[SEAL_DEPTH_MAX];
	size_t depth;
	struct error *error;
};

static void walk_done(struct walk *walk)
{
	progress_end(&walk->progress);
	seal_stream_freep(&walk->stream);
}

static bool is_among(const struct stat *status, const struct stat *others, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (status->st_dev == others[i].st_dev && status->st_ino == others[i].st_ino)
			return true;
	return false;
}

static int refuse(struct walk *walk, int code, const char *path, const char *cause)
{
	return io_fail(walk->error, code, "cannot seal", path, cause);
}

static int entry_add(struct walk *walk, enum seal_type type, const char *name, uint64_t size)
{
	struct seal_entry entry = { .type = type, .size = size };

	snprintf(entry.name, sizeof(entry.name), "%s", name);
	return walk->stream ? seal_entry_write(walk->stream, &entry, walk->error) : 0;
}

static int file_add(struct walk *walk, int dir, const char *at, const char *name, const char *path)
{
	static const char changed[] = "it changed while it was read";
	cleanup_close int fd = openat(dir, at, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat before, after;
	uint8_t extra;
	int r;

	if (fd < 0 || fstat(fd, &before) < 0)
		return refuse(walk, -errno, path, NULL);
	walk->totals.files++;
	walk->totals.bytes += before.st_size;
	if (!walk->stream)
		return 0;

	posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL);
	r = entry_add(walk, before.st_mode & S_IXUSR ? SEAL_PROGRAM : SEAL_FILE, name,
		      before.st_size);
	for (uint64_t left = before.st_size; left && r == 0;) {
		size_t len;
		uint8_t *space = seal_stream_space(walk->stream, &len);
		ssize_t got = io_read(fd, space, len < left ? len : left);

		if (got <= 0)
			return refuse(walk, got ?: -ESTALE, path, got ? NULL : changed);
		left -= got;
		progress_add(&walk->progress, got);
		r = seal_stream_commit(walk->stream, got, walk->error);
	}
	if (r == 0 && (io_read(fd, &extra, 1) != 0 || fstat(fd, &after) < 0 ||
		       after.st_mtim.tv_sec != before.st_mtim.tv_sec ||
		       after.st_mtim.tv_nsec != before.st_mtim.tv_nsec))
		return refuse(walk, -ESTALE, path, changed);
	return r;
}

static int any_add(struct walk *walk, int dir, const char *at, const char *name, const char *path);

static int folder_add(struct walk *walk, int dir, const char *at, const char *name,
		      const char *path)
{
	cleanup_closedir DIR *folder = io_list(dir, at, 0);
	const char *slash = path[strlen(path) - 1] == '/' ? "" : "/", *child = NULL;
	int r;

	if (!folder)
		return refuse(walk, -errno, path, NULL);
	if ((r = entry_add(walk, SEAL_FOLDER, name, 0)) < 0)
		return r;
	while ((r = io_next(folder, &child)) > 0) {
		cleanup_free char *below = NULL;

		if (asprintf(&below, "%s%s%s", path, slash, child) < 0)
			return refuse(walk, -ENOMEM, path, NULL);
		if ((r = any_add(walk, dirfd(folder), child, child, below)) < 0)
			return r;
	}
	return r < 0 ? refuse(walk, r, path, NULL) : entry_add(walk, SEAL_END, "", 0);
}

/* Seals what is at `at` in dir under `name`. The path is for messages. */
static int any_add(struct walk *walk, int dir, const char *at, const char *name, const char *path)
{
	const char *problem = seal_name_problem(name);
	struct stat status;
	int r;

	if (problem)
		return refuse(walk, -EINVAL, path, problem);
	if (fstatat(dir, at, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return refuse(walk, -errno, path, NULL);
	if (S_ISLNK(status.st_mode)) {
		walk->totals.links++;
		if (fstatat(dir, at, &status, 0) < 0)
			return refuse(walk, -errno, path,
				      errno == ENOENT ? "the link leads nowhere" : NULL);
	}
	if (is_among(&status, walk->own, ARRAY_SIZE(walk->own)))
		return walk->depth ? 0 : refuse(walk, -EINVAL, path, "it is also the output");
	if (S_ISREG(status.st_mode))
		return file_add(walk, dir, at, name, path);
	if (!S_ISDIR(status.st_mode))
		return refuse(walk, -EINVAL, path, "it is neither a regular file nor a folder");
	if (is_among(&status, walk->above, walk->depth))
		return refuse(walk, -ELOOP, path, "it leads back to a folder that holds it");
	if (walk->depth == SEAL_DEPTH_MAX)
		return refuse(walk, -ELOOP, path, "folders nest deeper than the limit of 64");
	walk->above[walk->depth++] = status;
	r = folder_add(walk, dir, at, name, path);
	walk->depth--;
	return r;
}

/* The last name as it was given, since a link's target is often only a hash. */
static int name_choose(const char *input, char ret[static NAME_MAX + 1])
{
	size_t end = strlen(input), start;
	cleanup_free char *real = NULL;

	while (end && input[end - 1] == '/')
		end--;
	for (start = end; start && input[start - 1] != '/';)
		start--;
	snprintf(ret, NAME_MAX + 1, "%.*s", (int)(end - start), input + start);
	if (strcmp(ret, ".") != 0 && strcmp(ret, "..") != 0)
		return 0;
	if (!(real = realpath(input, NULL)))
		return -errno;
	snprintf(ret, NAME_MAX + 1, "%s", strrchr(real, '/') + 1);
	return 0;
}

static int output_publish(int fd, int dir, const char *name, bool replace)
{
	char draft[64];
	int r;

	snprintf(draft, sizeof(draft), ".gpuguard-sealing-%d", getpid());
	if (fsync(fd) < 0)
		return -errno;
	if ((r = io_name(fd, dir, replace ? draft : name)) < 0)
		return r;
	if (replace && renameat(dir, draft, dir, name) < 0) {
		r = -errno;
		unlinkat(dir, draft, 0);
		return r;
	}
	return fsync(dir) < 0 && errno != EINVAL ? -errno : 0;
}

int seal(const struct seal_options *options, const uint8_t key[static SEAL_KEY_SIZE],
	 struct seal_totals *ret, struct error *error)
{
	const char *input = options->input, *output = options->output, *name = options->name;
	CLEANUP(walk_done) struct walk walk = { .error = error };
	struct seal_header header = { .chunk_bits = options->chunk_bits ?: SEAL_CHUNK_BITS,
				      .key_version = options->key_version };
	char own_name[NAME_MAX + 1], output_name[NAME_MAX + 1];
	cleanup_close int dir = io_open_parent(output, output_name), fd = -EBADF;
	struct stat status;
	bool exists;
	int r;

	if (snprintf(header.key_id, sizeof(header.key_id), "%s", options->key_id) > SEAL_ID_MAX)
		return error_set(error, -ENAMETOOLONG, "a key's id has at most %d bytes",
				 SEAL_ID_MAX);
	if ((r = stat(input, &status) < 0 ? -errno : name_choose(input, own_name)) < 0)
		return refuse(&walk, r, input, NULL);
	header.folder = S_ISDIR(status.st_mode);
	name = name ?: own_name;

	if (dir < 0)
		return io_fail(error, dir, "cannot write", output, NULL);
	exists = fstatat(dir, output_name, &walk.own[0], AT_SYMLINK_NOFOLLOW) == 0;
	if (exists ? !S_ISREG(walk.own[0].st_mode) : output[strlen(output) - 1] == '/')
		return io_fail(error, -EINVAL, "cannot write", output, "it is not a regular file");
	if (exists && !options->force)
		return io_fail(error, -EEXIST, "cannot write", output,
			       "it exists; --force replaces it");
	if ((fd = io_open_unnamed(dir, 0666)) < 0 || fstat(fd, &walk.own[1]) < 0)
		return io_fail(error, fd < 0 ? fd : -errno, "cannot write", output, NULL);

	if ((r = any_add(&walk, AT_FDCWD, input, name, input)) < 0 ||
	    (r = seal_stream_create(fd, &header, key, &walk.stream, error)) < 0)
		return r;
	progress_start(&walk.progress, "sealing", walk.totals.bytes);
	walk.totals = (struct seal_totals){};
	if ((r = any_add(&walk, AT_FDCWD, input, name, input)) < 0 ||
	    (r = seal_stream_finish(walk.stream, error)) < 0)
		return r;
	if ((r = output_publish(fd, dir, output_name, exists)) < 0)
		return io_fail(error, r, "cannot write", output, NULL);
	*ret = walk.totals;
	return 0;
}
