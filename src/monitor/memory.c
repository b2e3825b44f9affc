/* Reads the unified memory events of the processes of tenants that ask for them. */
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kcmp.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/size.h"
#include "monitor/internal.h"

#define AS_NAME(id, name) [id] = (name),

#define QUEUES_MAX 256
#define SEARCHES_MAX 10
#define FIRST_SEARCH_US 20000 /* the call that was sighted has yet to finish */
#define PRESSURE_TICKS 10

struct memory_watch {
	struct event *timer, *end, *half_full;
	int pidfd;
	int theirs, ours; /* descriptors of one file */
	unsigned int searches, age;
	struct uvm_queue *queue;
	struct uvm_tally pressure; /* since its last event */
};

static const char *const total_names[] = { UVM_TOTALS(AS_NAME) };

static void pressure_report(struct process *process)
{
	const uint64_t *totals = process->memory->pressure.totals;
	char detail[256], size[SIZE_TEXT];
	json_t *counts;

	if (totals[UVM_EVICTIONS] || totals[UVM_THRASHING]) {
		counts = json_object();
		for (enum uvm_total total = 0; total < UVM_TOTAL_COUNT; total++)
			json_count(counts, total_names[total], totals[total]);
		snprintf(detail, sizeof(detail),
			 "the driver evicted %s and saw thrashing %" PRIu64 " times",
			 size_format(totals[UVM_EVICTED_BYTES], size), totals[UVM_THRASHING]);
		process_observe(process, RULE_GPU_MEMORY, OP_UVM_PRESSURE, detail,
				json_pack("{so}", "memory", counts));
		process->memory->age = 0;
	}
	process->memory->pressure = (struct uvm_tally){};
}

void memory_read(struct process *process)
{
	struct uvm_tally tally = {};
	char address[24], detail[128];
	json_t *counts;

	if (!process->memory || !process->memory->queue)
		return;
	uvm_queue_drain(process->memory->queue, &tally);
	counts = monitor_section(process->monitor, &process->boundary, "memory_events");
	for (enum uvm_total total = 0; total < UVM_TOTAL_COUNT; total++) {
		json_count(counts, total_names[total], tally.totals[total]);
		process->memory->pressure.totals[total] += tally.totals[total];
	}
	if (!tally.totals[UVM_FATAL_FAULTS])
		return;

	snprintf(address, sizeof(address), "%#" PRIx64, tally.address);
	snprintf(detail, sizeof(detail), "%s, on a %s at %s", tally.reason, tally.access, address);
	process_observe(process, RULE_GPU_FAULT, OP_UVM_FAULT, detail,
			json_pack("{s{ss ss ss ss}}", "fault", "kind",
				  xid_kind_name(tally.is_invalid_access ? XID_ACCESS : XID_OTHER),
				  "address", address, "access", tally.access, "text",
				  tally.reason));
	if (tally.is_invalid_access)
		fault_count(process);
}

static void event_drop(struct event *event)
{
	if (event)
		event_free(event);
}

void memory_release(struct process *process)
{
	struct memory_watch *watch = process->memory;

	if (!watch)
		return;
	memory_read(process);
	pressure_report(process);
	event_drop(watch->timer);
	event_drop(watch->end);
	event_drop(watch->half_full);
	process->monitor->queue_count -= !!watch->queue;
	uvm_queue_free(watch->queue);
	closep(&watch->ours);
	closep(&watch->pidfd);
	free(TAKE_PTR(process->memory));
}

static void on_end(int fd __attribute__((unused)), short what __attribute__((unused)),
		   void *context)
{
	memory_release(context);
}

static void on_half_full(int fd __attribute__((unused)), short what __attribute__((unused)),
			 void *context)
{
	memory_read(context);
}

static bool queue_try(struct process *process, int theirs)
{
	struct memory_watch *watch = process->memory;
	struct monitor *monitor = process->monitor;
	cleanup_close int ours = pidfd_getfd(watch->pidfd, theirs, 0);
	struct error error;
	int r = ours < 0 ? -EAGAIN
		: monitor->queue_count == QUEUES_MAX
			? error_set(&error, -EMFILE, "only %d processes are followed at once",
				    QUEUES_MAX)
			: uvm_queue_open(ours, kernel_uvm_version(monitor->kernel), &watch->queue,
					 &error);

	if (r < 0 && r != -EAGAIN)
		monitor->queue_problem = error;
	if (r < 0)
		return false;
	*monitor->queue_problem.text = '\0';
	monitor->queue_count++;
	watch->theirs = theirs;
	watch->ours = TAKE_FD(ours);

	/* On edges, since after an error in the driver the descriptor is ready for ever. */
	watch->half_full = event_new(monitor->base, uvm_queue_fd(watch->queue),
				     EV_READ | EV_ET | EV_PERSIST, on_half_full, process);
	event_add(watch->half_full, NULL);
	return true;
}

/* CUDA has a second descriptor of the node, which is no address space. */
static void on_search(int fd __attribute__((unused)), short what __attribute__((unused)),
		      void *context)
{
	struct process *process = context;
	cleanup_close int folder = process_open_folder(process);
	int descriptors = openat(folder, "fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	cleanup_closedir DIR *list = descriptors < 0 ? NULL : fdopendir(descriptors);

	for (const struct dirent *entry; list && (entry = readdir(list));) {
		char target[32] = "";

		if (readlinkat(descriptors, entry->d_name, target, sizeof(target) - 1) > 0 &&
		    strcmp(target, "/dev/nvidia-uvm") == 0 &&
		    queue_try(process, (int)strtol(entry->d_name, NULL, 10)))
			return;
	}
	if (++process->memory->searches < SEARCHES_MAX)
		event_add(process->memory->timer, &(struct timeval){ .tv_sec = 1 });
	else
		memory_release(process);
}

static bool memory_is_wanted(const struct process *process)
{
	const struct policy_tenant *tenant = monitor_tenant(process->monitor, &process->boundary);

	return tenant && tenant->memory_events;
}

void memory_want(struct process *process)
{
	struct event_base *base = process->monitor->base;
	cleanup_close int pidfd = -EBADF;
	struct memory_watch *watch;

	if (process->memory || !memory_is_wanted(process))
		return;
	pidfd = process_open_pidfd(process);
	watch = pidfd < 0 ? NULL : malloc(sizeof(*watch));
	if (!watch)
		return;
	*watch = (struct memory_watch){ evtimer_new(base, on_search, process),
					event_new(base, pidfd, EV_READ, on_end, process),
					.pidfd = pidfd, .ours = -EBADF, .age = PRESSURE_TICKS };
	TAKE_FD(pidfd);
	process->memory = watch;
	if (!watch->timer || !watch->end || event_add(watch->end, NULL) < 0 ||
	    event_add(watch->timer, &(struct timeval){ .tv_usec = FIRST_SEARCH_US }) < 0)
		memory_release(process);
}

/* A process can also close the file, or exec, and live on. And a reload can ask for its events. */
void memory_tick(struct process *process)
{
	struct memory_watch *watch = process->memory;
	bool was_wanted = process->memory_wanted;

	process->memory_wanted = memory_is_wanted(process);
	if (!watch && process->memory_wanted && !was_wanted)
		memory_want(process);
	if (!watch || !watch->queue)
		return;
	if (!process->memory_wanted ||
	    syscall(SYS_kcmp, getpid(), process->pid, KCMP_FILE, watch->ours, watch->theirs) != 0)
		memory_release(process);
	else if (++watch->age >= PRESSURE_TICKS)
		pressure_report(process);
}
