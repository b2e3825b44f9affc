#include <fcntl.h>
#include <linux/bpf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/ledger.h"
#include "try.h"
#include "walk.h"

#define PINS "/sys/fs/bpf/gpuguard/state-v1/"
#define CGROUP "/sys/fs/cgroup/walk%u"

static int pin_open(const char *path)
{
	static union bpf_attr request;

	request.pathname = (uintptr_t)path;
	return (int)must(syscall(SYS_bpf, BPF_OBJ_GET, &request, sizeof(request)), path);
}

static long map_read(int map, const void *key, void *value)
{
	static union bpf_attr request;

	request.map_fd = map;
	request.key = (uintptr_t)key;
	request.value = (uintptr_t)value;
	return syscall(SYS_bpf, BPF_MAP_LOOKUP_ELEM, &request, sizeof(request));
}

void walk_join(unsigned int tenant)
{
	char path[64];

	snprintf(path, sizeof(path), CGROUP "/cgroup.procs", tenant);
	must(write(open(path, O_WRONLY), "0", 1), path);
}

static struct {
	struct boundary boundary;
	uint64_t cgroup;
} tenants[WALK_TENANTS];

static void tenants_find(void)
{
	int roster = pin_open(PINS "roster");
	struct roster_entry entry;

	for (uint32_t slot = 0; map_read(roster, &slot, &entry) == 0; slot++) {
		unsigned int index = entry.name[4] - '0';
		struct stat cgroup;
		char path[64];

		if (strncmp(entry.name, "walk", 4) != 0 || index >= WALK_TENANTS)
			continue;
		snprintf(path, sizeof(path), CGROUP, index);
		must(stat(path, &cgroup), path);
		tenants[index].boundary =
			(struct boundary){ .serial = entry.serial, .tenant = slot };
		tenants[index].cgroup = cgroup.st_ino;
	}
}

/* Each line is a cgroup id, then its bytes on each GPU and in pinned host memory. */
static void driver_count(char *text, uint64_t cgroup, long long counts[3])
{
	for (uint64_t id; (id = strtoull(text, &text, 10));)
		for (int i = 0; i < 3; i++) {
			long long bytes = strtoll(text, &text, 10);

			counts[i] += id == cgroup ? bytes : 0;
		}
}

int walk_compare(uint64_t limit)
{
	static int usages, driver;
	char text[4096] = "";

	if (!usages) {
		usages = pin_open(PINS "usages");
		driver = (int)must(open("/proc/driver/nvidia/sim_usage", O_RDONLY), "sim_usage");
		tenants_find();
	}
	must(pread(driver, text, sizeof(text) - 1, 0), "sim_usage");

	for (int i = 0; i < WALK_TENANTS; i++) {
		struct usage usage = {};
		long long counts[3] = {};
		const __s64 *ledger = usage.bytes;

		map_read(usages, &tenants[i].boundary, &usage);
		driver_count(text, tenants[i].cgroup, counts);
		if (ledger[0] == counts[0] && ledger[1] == counts[1] &&
		    ledger[BUCKET_PINNED] == counts[2] && !ledger[BUCKET_UNKNOWN] &&
		    (uint64_t)counts[0] <= limit && (uint64_t)counts[1] <= limit &&
		    (limit || !(usage.rows[TABLE_HOLDS] || usage.rows[TABLE_ANCHORS] ||
				usage.rows[TABLE_FILES] || usage.rows[TABLE_CALLS])))
			continue;
		printf("walk%d: ledger %lld %lld %lld, driver %lld %lld %lld\n", i, ledger[0],
		       ledger[1], ledger[BUCKET_PINNED], counts[0], counts[1], counts[2]);
		return -EDOM;
	}
	return 0;
}
