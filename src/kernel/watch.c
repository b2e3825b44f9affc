#include "kernel/watch.h"

#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>

#define DIGEST_START UINT64_C(0xcbf29ce484222325)

struct watch {
	FILE *mount_table;
	uint64_t files;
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

static uint64_t digest_files(const struct kernel_plan *plan)
{
	uint64_t digest = DIGEST_START;

	for (size_t i = 0; i < ARRAY_SIZE(plan->own_files); i++)
		digest = digest_file(digest, plan->own_files[i]);
	for (size_t i = 0; i < plan->policy->tenant_count; i++) {
		const struct policy_paths *paths = &plan->policy->tenants[i].private_paths;

		for (size_t j = 0; j < paths->count; j++)
			digest = digest_file(digest, paths->items[j]);
	}
	return digest;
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
	watch->files = digest_files(plan);
	watch->mounts = digest_mounts(watch->mount_table, plan->policy);
	return TAKE_PTR(watch);
}

bool watch_changed(struct watch *watch, const struct kernel_plan *plan)
{
	struct pollfd table = { .fd = fileno(watch->mount_table), .events = POLLPRI };
	const struct watch before = *watch;

	watch->files = digest_files(plan);
	if (poll(&table, 1, 0) > 0)
		watch->mounts = digest_mounts(watch->mount_table, plan->policy);
	return watch->files != before.files || watch->mounts != before.mounts;
}

void watch_free(struct watch *watch)
{
	if (watch)
		fclosep(&watch->mount_table);
	free(watch);
}
