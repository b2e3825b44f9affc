/* The table of processes. */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "monitor/internal.h"
#include "tenant/cgroup.h"

/* The driver can log a fault some time after its process has ended. */
#define KEEP_TICKS 10
#define NS_PER_CLOCK_TICK (NS_PER_S / 100)

static void process_free(struct process *process)
{
	TAILQ_REMOVE(&process->monitor->processes, process, list);
	process->monitor->process_count--;
	memory_release(process);
	loads_forget(process);
	json_decref(process->kernel_names);
	json_decref(process->reported);
	free(process);
}

/* The latest with this pid. */
struct process *process_find(const struct monitor *monitor, uint32_t pid)
{
	struct process *process;

	TAILQ_FOREACH(process, &monitor->processes, list)
	if (process->pid == pid)
		return process;
	return NULL;
}

/* A tenant may have three times the room that is free. Past that, its ended ones go early. */
static bool table_make_room(struct monitor *monitor, const struct boundary *boundary)
{
	struct process *process, *ended = NULL;
	size_t held = 0;

	TAILQ_FOREACH(process, &monitor->processes, list)
	held += process->boundary.tenant == boundary->tenant;
	if (held < 3 * (WATCHED_PROCESSES_MAX - monitor->process_count))
		return true;
	TAILQ_FOREACH(process, &monitor->processes, list)
	if (process->ticks_dead && !process->references)
		ended = process;
	if (ended)
		process_free(ended);
	return ended;
}

/* Until the kernel describes it, a process has only what /proc tells. */
static struct process *process_add(struct monitor *monitor, uint32_t pid, uint64_t start_ticks,
				   const struct boundary *boundary)
{
	struct process *process =
		table_make_room(monitor, boundary) ? malloc(sizeof(*process)) : NULL;

	if (!process)
		return NULL;
	*process = (struct process){ .monitor = monitor,
				     pid,
				     start_ticks,
				     *boundary,
				     .kernel_names = json_object(),
				     .reported = json_object() };
	process->record.process.pid = process->record.tid = pid;
	TAILQ_INSERT_HEAD(&monitor->processes, process, list);
	monitor->process_count++;
	return process;
}

struct process *process_of_sighting(struct monitor *monitor, const struct sighting_head *head)
{
	struct process *process = process_find(monitor, head->pid);
	uint64_t start_ticks = head->start_ns / NS_PER_CLOCK_TICK;

	if (!process || process->start_ticks != start_ticks)
		process = process_add(monitor, head->pid, start_ticks, &head->boundary);
	if (process)
		process->boundary = head->boundary;
	return process;
}

static void process_describe(struct process *process, int folder, int cgroup)
{
	struct event_record *record = &process->record;
	cleanup_close int args = openat(folder, "cmdline", O_RDONLY | O_CLOEXEC);
	ssize_t len = read(args, record->args, sizeof(record->args));
	struct stat status = {};

	file_read_at(folder, "comm", record->process.comm, sizeof(record->process.comm));
	record->process.comm[strcspn(record->process.comm, "\n")] = '\0';
	record->args_len = len > 0 ? len : 0;
	record->flags = len == sizeof(record->args) ? EVENT_ARGS_CUT : 0;
	fstat(folder, &status);
	record->uid = status.st_uid;
	record->gid = status.st_gid;
	fstat(cgroup, &status);
	record->cgroup_id = status.st_ino;
	kernel_describe_cgroup(process->monitor->kernel, cgroup, record);
}

struct process *process_of_pid(struct monitor *monitor, uint32_t pid)
{
	struct process *process = process_find(monitor, pid);
	cleanup_close int folder = folder_open(pid), cgroup = -EBADF;
	uint64_t start_ticks = folder_start_ticks(folder);
	struct boundary boundary;

	/* One that has ended counts only while nobody else has its pid. */
	if (!start_ticks || (process && process->start_ticks == start_ticks))
		return process;
	cgroup = cgroup_open_of(pid);
	if (cgroup < 0 || kernel_boundary_of(monitor->kernel, cgroup, &boundary) < 0 ||
	    boundary.tenant == TENANT_HOST)
		return NULL;
	process = process_add(monitor, pid, start_ticks, &boundary);
	if (process)
		process_describe(process, folder, cgroup);
	return process;
}

void process_adopt(struct process *process)
{
	if (!process || process->uses_gpu)
		return;
	process->uses_gpu = true;
	server_find_ports(process);
}

static void owner_adopt(void *context, const struct owner *owner)
{
	process_adopt(process_of_pid(context, owner->process.tgid));
}

void processes_adopt(struct monitor *monitor)
{
	kernel_gpu_owners_visit(monitor->kernel, owner_adopt, monitor);
}

void processes_tick(struct monitor *monitor)
{
	for (struct process *process = TAILQ_FIRST(&monitor->processes), *next; process;
	     process = next) {
		cleanup_close int folder =
			process->ticks_dead ? -ESRCH : process_open_folder(process);

		next = TAILQ_NEXT(process, list);
		if (folder < 0)
			process->ticks_dead++;
		memory_tick(process);
		if (process->ticks_dead > KEEP_TICKS && !process->references)
			process_free(process);
	}
}

void processes_free(struct monitor *monitor)
{
	for (struct process *process = TAILQ_FIRST(&monitor->processes), *next; process;
	     process = next) {
		next = TAILQ_NEXT(process, list);
		process_free(process);
	}
}
