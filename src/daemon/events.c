/* Where the collector's events go. */
#include <string.h>

#include "base/clock.h"
#include "daemon/containers.h"
#include "daemon/daemon.h"
#include "tenant/cgroup.h"

static void on_event(void *context, json_t *event, const struct event_record *record)
{
	struct daemon *daemon = context;
	const char *line;
	size_t len;

	containers_enrich(daemon, event);
	if (record)
		cluster_enrich(&daemon->cluster, event, record->pod);
	line = outputs_write(daemon->outputs, event, &len);
	if (line)
		control_publish(daemon->control, line, len);
	if (record && daemon->responder)
		responder_see(daemon->responder, record);
}

/* The kernel cannot refuse a tenant that pulls an outside process into its cgroup. Undo it. */
static void capture_undo(const struct event_record *record)
{
	int r;

	/* After an outage the pid may be another process's. */
	if (record->verdict == VERDICT_AUDITED ||
	    clock_ns(CLOCK_BOOTTIME) - (int64_t)record->boot_ns > 5 * NS_PER_S)
		return;
	r = cgroup_move_to_id(record->other.pid, record->arg[0]);
	if (r < 0 && r != -ESRCH)
		log_line("cannot move process %u back to its cgroup: %s", record->other.pid,
			 strerror(-r));
}

static void on_record(void *context, const struct event_record *record)
{
	struct daemon *daemon = context;

	if (record->op == OP_CGROUP_CAPTURE)
		capture_undo(record);

	/* NVML's share of the use may be out of date. */
	if (record->op == OP_GPU_QUOTA)
		reconciler_hurry(daemon->reconciler);
}

static void on_container(void *context, const char *id, uint32_t pid)
{
	containers_note(context, id, pid);
}

struct collector_sink daemon_sink(struct daemon *daemon)
{
	return (struct collector_sink){ on_event, on_record, on_container, daemon };
}
