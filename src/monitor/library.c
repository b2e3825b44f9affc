/* Finds each distinct libcuda, libcufile and libamdhip64, and keeps probes in it. */
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/mount.h>

#include "base/notes.h"
#include "gpu/entry_points.h"
#include "monitor/internal.h"

#define TENANT_LIBRARIES_MAX 16
#define SITES_MAX 512
#define SEARCH_TICKS 10

/* Where packages, the GPU Operator and the managed clusters put them. */
#define HOST_LIBRARIES                                                                    \
	"{{,/run/nvidia/driver}/usr/{lib64,lib,lib/*-linux-gnu},/usr/local/nvidia/lib64," \
	"/home/kubernetes/bin/nvidia/lib64,/run/opengl-driver/lib,/usr/local/cuda/lib64," \
	"/opt/rocm/lib}/{libcuda.so.1,libcufile.so.0,libamdhip64.so.[0-9]}"

static void library_drop(struct library *library)
{
	struct monitor *monitor = library->monitor;

	kernel_file_set_known(monitor->kernel, &library->file, false);
	inotify_rm_watch(monitor->changes, library->watch);
	uprobes_free(library->uprobes);
	closep(&library->fd);
	json_decref(library->path);
	free(library->sites);
	*library = (struct library){ monitor, .fd = -EBADF };
}

static void library_expire(struct library *library)
{
	library->is_stale = true;
	if (!library->is_parsing)
		library_drop(library);
}

static void sites_add(struct library *library, const json_t *exports, bool for_trace)
{
	const json_t *offset;
	const char *symbol;

	json_object_foreach((json_t *)exports, symbol, offset) {
		int index = entry_point_find(symbol);
		const struct entry_point *entry = entry_point_at(index);
		struct uprobe_site site = {
			json_integer_value(offset),
			{ .role = entry->role, .argument = entry->argument, .index = index },
		};
		bool is_new = index >= 0 && (entry->role >= ENTRY_LAUNCH) == for_trace;

		for (size_t i = 0; is_new && i < library->site_count; i++)
			is_new = library->sites[i].offset != site.offset;
		if (is_new && library->site_count < SITES_MAX)
			library->sites[library->site_count++] = site;
	}
}

/* One that cannot be probed stays unknown to the kernel, so that its users are not accused. */
static void on_exports(void *context, const json_t *exports, const char *cause)
{
	struct library *library = context;
	struct monitor *monitor = library->monitor;
	int r = 0;

	library->is_parsing = false;
	if (library->is_stale || !cause) {
		library_drop(library);
		return;
	}
	library->sites = calloc(SITES_MAX, sizeof(*library->sites));
	if (library->sites) {
		sites_add(library, exports, false);
		library->standing_count = library->site_count;
		sites_add(library, exports, true);
		r = uprobes_place(monitor->kernel, library->fd, 0, library->sites,
				  library->standing_count, &library->uprobes);
	}
	if (!exports || r < 0)
		error_set(&library->problem, r, "%s", exports ? strerror(-r) : cause);
	else
		kernel_file_set_known(monitor->kernel, &library->file, true);
	trace_follow(monitor);
}

/* Through a mount of its own, so that the probes do not keep the original from being unmounted. */
static int file_detach(int fd)
{
	int clone = open_tree(fd, "", AT_EMPTY_PATH | OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);

	return clone >= 0 ? clone : fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static struct library *library_find(struct monitor *monitor, const struct file_version *file)
{
	for (struct library *l = monitor->libraries; l < monitor->libraries + LIBRARIES_MAX; l++)
		if (l->fd >= 0 && memcmp(&l->file, file, sizeof(*file)) == 0)
			return l;
	return NULL;
}

/* A tenant that has its share gives up its own oldest. The host's come first, and stay. */
static struct library *slot_take(struct monitor *monitor, uint32_t tenant)
{
	struct library *unused = NULL, *oldest = NULL;
	size_t held = 0;

	for (struct library *l = monitor->libraries; l < monitor->libraries + LIBRARIES_MAX; l++) {
		if (l->fd < 0)
			unused = l;
		if (l->fd < 0 || l->tenant != tenant || tenant == TENANT_HOST)
			continue;
		held++;
		if (!l->is_parsing && (!oldest || l->added < oldest->added))
			oldest = l;
	}
	if (unused && held < TENANT_LIBRARIES_MAX)
		return unused;
	if (oldest)
		library_drop(oldest);
	monitor->libraries_full = !oldest;
	return oldest;
}

/* Takes the descriptor. */
static void library_add(struct monitor *monitor, int taken, uint32_t tenant, const char *path)
{
	cleanup_close int fd = taken;
	struct file_version file;
	struct library *library;
	char link[32];

	if (fd < 0 || kernel_file_version(monitor->kernel, fd, &file) < 0 ||
	    library_find(monitor, &file))
		return;

	/* A new link or mode changes the version too. Two sets of probes in one file would report
	 * each call twice. */
	for (struct library *l = monitor->libraries; l < monitor->libraries + LIBRARIES_MAX; l++)
		if (l->fd >= 0 && memcmp(&l->file.id, &file.id, sizeof(file.id)) == 0)
			library_expire(l);
	library = slot_take(monitor, tenant);
	if (!library)
		return;

	*library = (struct library){
		monitor,           file_detach(fd),         .file = file,
		.tenant = tenant,  .added = monitor->ticks, .path = json_line(path),
		.is_parsing = true
	};
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	library->watch = inotify_add_watch(monitor->changes, link, IN_MODIFY);
	parser_submit(monitor->parser, (struct parser_job){ TAKE_FD(fd), PARSER_EXPORTS, tenant,
							    true, on_exports, library });
}

void libraries_see(struct process *process, const struct sighting *sighting)
{
	cleanup_json json_t *path = sighting_path(sighting);

	process->has_library = true;
	if (path && !library_find(process->monitor, &sighting->mapping.file))
		library_add(process->monitor, process_open_mapping(process, sighting),
			    process->boundary.tenant, json_string_value(path));
}

/* A probe would run an instruction of the old contents in the midst of the new. */
static void on_change(int fd, short what __attribute__((unused)), void *context)
{
	struct monitor *monitor = context;
	struct inotify_event change;

	while (read(fd, &change, sizeof(change)) > 0)
		for (struct library *l = monitor->libraries; l < monitor->libraries + LIBRARIES_MAX;
		     l++)
			if (l->fd >= 0 && l->watch == change.wd && (change.mask & IN_MODIFY))
				library_expire(l);
}

static void host_search(struct monitor *monitor)
{
	CLEANUP(globfree) glob_t paths = {};

	glob(HOST_LIBRARIES, GLOB_BRACE, NULL, &paths);
	for (size_t i = 0; i < paths.gl_pathc; i++)
		library_add(monitor, regular_open(AT_FDCWD, paths.gl_pathv[i], 0), TENANT_HOST,
			    paths.gl_pathv[i]);
}

static bool name_is_library(const char *name)
{
	return strncmp(name, "/libcuda.so", 11) == 0 || strncmp(name, "/libcufile.so", 13) == 0 ||
	       strncmp(name, "/libamdhip64", 12) == 0;
}

/* For a process that is older than the daemon. */
static void maps_search(struct monitor *monitor, const char *maps)
{
	uint32_t pid = strtoul(maps + strlen("/proc/"), NULL, 10);
	cleanup_fclose FILE *file = fopen(maps, "re");
	cleanup_free char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *path = strchr(line, '/'), *rest, link[80];
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
		struct process *process;

		if (!path || rest[3] != 'x' || !name_is_library(strrchr(path, '/')))
			continue;
		process = process_of_pid(monitor, pid);
		if (!process)
			return;
		process->has_library = true;
		process_adopt(process);
		snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, start,
			 end);
		library_add(monitor, regular_open(AT_FDCWD, link, 0), process->boundary.tenant,
			    strsep(&path, "\n"));
	}
}

void libraries_start(struct monitor *monitor)
{
	CLEANUP(globfree) glob_t maps = {};

	for (size_t i = 0; i < LIBRARIES_MAX; i++)
		monitor->libraries[i] = (struct library){ monitor, .fd = -EBADF };
	monitor->changes = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	monitor->changes_event = event_new(monitor->base, monitor->changes, EV_READ | EV_PERSIST,
					   on_change, monitor);
	event_add(monitor->changes_event, NULL);

	host_search(monitor);
	glob("/proc/[1-9]*/maps", 0, NULL, &maps);
	for (size_t i = 0; i < maps.gl_pathc; i++)
		maps_search(monitor, maps.gl_pathv[i]);
}

void libraries_tick(struct monitor *monitor)
{
	if (monitor->ticks % SEARCH_TICKS == SEARCH_TICKS - 1)
		host_search(monitor);
}

json_t *monitor_status(const struct monitor *monitor)
{
	json_t *libraries = json_array();

	for (const struct library *l = monitor->libraries; l < monitor->libraries + LIBRARIES_MAX;
	     l++)
		if (l->fd >= 0 && !l->is_parsing)
			json_array_append_new(
				libraries,
				json_pack("{sO sI}", "path", l->path, "probes",
					  (json_int_t)(l->uprobes ? l->standing_count : 0)));
	return json_pack("{so sI sI}", "libraries", libraries, "parsing",
			 (json_int_t)parser_backlog(monitor->parser), "uvm_queues",
			 (json_int_t)monitor->queue_count);
}

void monitor_warnings(const struct monitor *monitor, json_t *warnings)
{
	for (const struct library *l = monitor->libraries; l < monitor->libraries + LIBRARIES_MAX;
	     l++)
		if (l->fd >= 0 && *l->problem.text)
			notes_add(warnings,
				  "%s is not probed, so the code that it loads is not seen: %s",
				  json_string_value(l->path), l->problem.text);
	if (monitor->libraries_full)
		notes_add(warnings, "a GPU library is not probed, since %d others are",
			  LIBRARIES_MAX);
	if (monitor->log < 0)
		notes_add(warnings, "Xid faults are not seen: cannot read /dev/kmsg: %s",
			  strerror(-monitor->log));
	if (*monitor->queue_problem.text)
		notes_add(warnings, "gpu.memory_events: %s", monitor->queue_problem.text);
}

void libraries_free(struct monitor *monitor)
{
	for (struct library *l = monitor->libraries; l < monitor->libraries + LIBRARIES_MAX; l++)
		if (l->fd >= 0)
			library_drop(l);
	event_free(monitor->changes_event);
	closep(&monitor->changes);
}
