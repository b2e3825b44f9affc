#include "kernel/watch.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#include "tenant/runtimes.h"

#define DIGEST_START UINT64_C(0xcbf29ce484222325)

struct watch {
	FILE *mount_table;
	json_t *files; /* the identity of what each path last led to */
	uint64_t mounts;
};

/* The time of birth tells a file from a later one that got its inode number. */
static uint64_t digest_file(uint64_t digest, const char *path)
{
	struct statx status = {};

	if (path)
		statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_INO | STATX_BTIME, &status);

	const uint64_t identity[] = { status.stx_dev_major, status.stx_dev_minor, status.stx_ino,
				      status.stx_btime.tv_sec, status.stx_btime.tv_nsec };

	for (size_t i = 0; i < ARRAY_SIZE(identity); i++)
		digest = (digest ^ digest >> 32 ^ identity[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return digest;
}

/*
 * Returns whether the path leads to another file than when it was last there. One that has only
 * gone is no change: its files stay protected where they went, and there is no gap if they return.
 */
static bool path_changed(struct watch *watch, const char *path)
{
	json_int_t now =
		path && access(path, F_OK) == 0 ? (json_int_t)digest_file(DIGEST_START, path) : 0;

	if (!now || now == json_integer_value(json_object_get(watch->files, path)))
		return false;
	json_object_set_new_nocheck(watch->files, path, json_integer(now));
	return true;
}

static bool folder_changed(struct watch *watch, const char *path)
{
	cleanup_free char *folder = strndup(path, strrchr(path, '/') + 1 - path);

	return path_changed(watch, folder);
}

static bool files_changed(struct watch *watch, const struct kernel_plan *plan)
{
	const struct policy *policy = plan->policy;
	cleanup_json json_t *runtimes = runtimes_find(policy);
	bool changed = false;
	const json_t *exists;
	const char *path;

	for (size_t i = 0; i < ARRAY_SIZE(plan->own_files); i++)
		changed |= path_changed(watch, plan->own_files[i]);
	for (size_t i = 0; i < policy->tenant_count; i++)
		for (size_t j = 0; j < policy->tenants[i].private_paths.count; j++)
			changed |= path_changed(watch, policy->tenants[i].private_paths.items[j]);
	for (size_t i = 0; i < policy->hook_writable.count; i++) {
		changed |= path_changed(watch, policy->hook_writable.items[i]);
		changed |= folder_changed(watch, policy->hook_writable.items[i]);
	}
	json_object_foreach(runtimes, path, exists)
		changed |= json_is_true(exists) ? path_changed(watch, path)
						: folder_changed(watch, path);
	return changed;
}

/* The mount points, as an array of strings. */
static json_t *mount_points(FILE *table)
{
	json_t *points = json_array();
	char line[3 * PATH_MAX];
	struct mntent entry;

	if (fseek(table, 0, SEEK_SET) < 0)
		return points;
	while (getmntent_r(table, &entry, line, sizeof(line)))
		json_array_append_new(points, json_string_nocheck(entry.mnt_dir));
	return points;
}

/* Only mounts below a private folder count: containers make and drop others all the time. */
static uint64_t digest_mounts(FILE *table, const struct policy *policy)
{
	cleanup_json json_t *points = mount_points(table);
	uint64_t digest = DIGEST_START;

	for (size_t i = 0; i < policy->tenant_count; i++) {
		const struct policy_paths *paths = &policy->tenants[i].private_paths;

		for (size_t j = 0; j < paths->count; j++) {
			cleanup_free char *folder = realpath(paths->items[j], NULL);
			size_t len = folder ? strlen(folder) : 0;

			for (size_t k = 0; len && k < json_array_size(points); k++) {
				const char *point = json_string_value(json_array_get(points, k));

				if (strncmp(point, folder, len) == 0 && point[len] == '/')
					digest = digest_file(digest, point);
			}
		}
	}
	return digest;
}

struct watch *watch_new(const struct kernel_plan *plan)
{
	CLEANUP(watch_freep) struct watch *watch = calloc(1, sizeof(*watch));

	if (!watch)
		return NULL;
	watch->mount_table = fopen("/proc/self/mounts", "re");
	if (!watch->mount_table)
		return NULL;
	watch->files = json_object();
	files_changed(watch, plan);
	watch->mounts = digest_mounts(watch->mount_table, plan->policy);
	return TAKE_PTR(watch);
}

bool watch_changed(struct watch *watch, const struct kernel_plan *plan)
{
	struct pollfd table = { .fd = fileno(watch->mount_table), .events = POLLPRI };
	uint64_t mounts = watch->mounts;

	if (poll(&table, 1, 0) > 0)
		watch->mounts = digest_mounts(watch->mount_table, plan->policy);
	return files_changed(watch, plan) || watch->mounts != mounts;
}

void watch_free(struct watch *watch)
{
	if (!watch)
		return;
	fclosep(&watch->mount_table);
	json_decref(watch->files);
	free(watch);
}
