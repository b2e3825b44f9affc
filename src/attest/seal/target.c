/*
 * The tree is built in a private stage beside its place, and renamed there. A mount point cannot be
 * renamed over, so an existing folder gets the entries one by one, and the stage in it goes last:
 * it marks the folder as unfinished, and lets the next run take over.
 */
#include "attest/seal/target.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <zlib.h>

#include "attest/seal/io.h"
#include "base/size.h"

#define NEW "new"

static int refuse(const struct target *target, int code, const char *cause, struct error *error)
{
	return io_fail(error, code, "cannot unseal to", target->options->output, cause);
}

static bool is_own_folder(int dir, const char *name)
{
	struct stat status;

	return fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(status.st_mode) &&
	       status.st_uid == geteuid() && !(status.st_mode & 077);
}

static int folder_check(const struct target *target, struct error *error)
{
	cleanup_closedir DIR *folder = io_list(target->dir, ".", 0);
	const char *name = NULL;
	int r;

	if (!folder)
		return refuse(target, -errno, NULL, error);
	while ((r = io_next(folder, &name)) > 0)
		if (strcmp(name, "lost+found") != 0 && strcmp(name, SEAL_RESERVED) != 0)
			return refuse(
				target, -ENOTEMPTY,
				"it is not empty; --force replaces the entries that have the same names",
				error);
	return r < 0 ? refuse(target, r, NULL, error) : 0;
}

static int name_check(const struct target *target, struct error *error)
{
	const char *shown = target->inside ? target->name : target->options->output;
	struct stat status;

	if (fstatat(target->dir, target->name, &status, AT_SYMLINK_NOFOLLOW) < 0)
		return errno == ENOENT ? 0 : refuse(target, -errno, NULL, error);
	if (target->folder || !S_ISREG(status.st_mode))
		return io_fail(error, -EEXIST, "cannot unseal to", shown,
			       target->folder ? "it exists, and is not a folder"
					      : "it exists, and is not a regular file");
	return target->options->force ? 0
				      : io_fail(error, -EEXIST, "cannot unseal to", shown,
						"it exists; --force replaces it");
}

static int storage_check(const struct target *target, uint64_t size, struct error *error)
{
	char needed[SIZE_TEXT], room[SIZE_TEXT], cause[128];
	struct statfs system;

	if (fstatfs(target->dir, &system) < 0)
		return refuse(target, -errno, NULL, error);
	if (system.f_type != TMPFS_MAGIC && system.f_type != RAMFS_MAGIC &&
	    !target->options->allow_disk)
		return refuse(
			target, -EMEDIUMTYPE,
			"it is not in memory (tmpfs or ramfs), and the host can read a disk; use /dev/shm, an emptyDir with medium: Memory, or --allow-disk",
			error);
	if (!system.f_blocks || size / system.f_bsize <= system.f_bfree) /* ramfs has no size */
		return 0;
	snprintf(cause, sizeof(cause), "it has %s free, and %s is needed",
		 size_format(system.f_bfree * system.f_bsize, room), size_format(size, needed));
	return refuse(target, -ENOSPC, cause, error);
}

int target_open(struct target *target, const struct unseal_options *options, bool folder,
		uint64_t size, struct error *error)
{
	const char *output = options->output;
	int r = 0;

	*target = (struct target){ .options = options,
				   .folder = folder,
				   .dir = open(output, O_RDONLY | O_DIRECTORY | O_CLOEXEC) };
	target->inside = target->dir >= 0;
	if (!target->inside) {
		if ((errno != ENOENT && errno != ENOTDIR) ||
		    (!folder && *output && output[strlen(output) - 1] == '/'))
			return refuse(target, -errno, NULL, error);
		if ((target->dir = io_open_parent(output, target->name)) < 0)
			return refuse(target, target->dir, NULL, error);
		r = name_check(target, error);
	} else if (folder && !options->force && !is_own_folder(target->dir, SEAL_RESERVED)) {
		r = folder_check(target, error);
	}
	return r ?: storage_check(target, size, error);
}

int target_name(struct target *target, const char *sealed_name, struct error *error)
{
	if (!target->inside || target->folder)
		return 0;
	snprintf(target->name, sizeof(target->name), "%s", sealed_name);
	return name_check(target, error);
}

void target_done(struct target *target)
{
	closep(&target->dir);
}

/* Returns it locked and empty. */
static int stage_open(const struct target *target, const char *name, bool *ret_found,
		      struct error *error)
{
	cleanup_close int stage = -EBADF;
	int r;

	*ret_found = mkdirat(target->dir, name, 0700) < 0;
	if ((*ret_found && errno != EEXIST) ||
	    (stage = openat(target->dir, name, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0)
		return refuse(target, -errno, NULL, error);
	if (*ret_found && !is_own_folder(stage, "."))
		return io_fail(error, -EPERM, "cannot use", name,
			       "it is not this user's private folder");
	if (flock(stage, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return refuse(target, -EBUSY, "another unseal is writing there", error);
	if ((r = io_remove(stage, NEW)) < 0)
		return refuse(target, r, NULL, error);
	return TAKE_FD(stage);
}

static int entries_move(const struct target *target, int stage, bool replace)
{
	cleanup_closedir DIR *folder = io_list(stage, NEW, O_NOFOLLOW);
	const char *name = NULL;
	int r;

	if (!folder)
		return -errno;
	while ((r = io_next(folder, &name)) > 0)
		if ((replace && (r = io_remove(target->dir, name)) < 0) ||
		    (r = io_rename_new(dirfd(folder), name, target->dir, name)) < 0)
			return r;
	return r < 0 ? r : unlinkat(stage, NEW, AT_REMOVEDIR) < 0 ? -errno : 0;
}

static int root_move(const struct target *target, int stage)
{
	if (target->folder || !target->options->force)
		return io_rename_new(stage, NEW, target->dir, target->name);
	return renameat(stage, NEW, target->dir, target->name) < 0 ? -errno : 0;
}

static int publish(struct target *target, struct draft *draft, struct error *error)
{
	const bool spread = !*target->name;
	bool found, replace, unfinished;
	cleanup_close int stage = -EBADF;
	char name[64] = SEAL_RESERVED;
	int r;

	if (!spread)
		snprintf(name, sizeof(name), SEAL_RESERVED "-%08lx",
			 crc32(0, (const uint8_t *)target->name, strlen(target->name)));
	if ((stage = stage_open(target, name, &found, error)) < 0)
		return stage;
	unfinished = spread && found;
	replace = unfinished || target->options->force;
	if (unfinished)
		log_line("replacing what an interrupted unseal left");

	/* Again, since unsealing may have taken minutes. */
	r = spread && !replace ? folder_check(target, error) : 0;
	r = r ?: draft_build(draft, stage, NEW, target->options->mode, error);
	if (r == 0) {
		r = spread ? entries_move(target, stage, replace) : root_move(target, stage);
		unfinished = spread && r < 0;
		if (r < 0)
			refuse(target, r, NULL, error);
	}
	io_remove(stage, NEW);
	if (!unfinished && unlinkat(target->dir, name, AT_REMOVEDIR) < 0 && r == 0)
		r = refuse(target, -errno, NULL, error);
	return r == 0 && fsync(target->dir) < 0 ? refuse(target, -errno, NULL, error) : r;
}

/* A signal that can wait does, so that only SIGKILL can leave a stage behind. */
int target_publish(struct target *target, struct draft *draft, struct error *error)
{
	sigset_t all, before;
	int r;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	r = publish(target, draft, error);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return r;
}
