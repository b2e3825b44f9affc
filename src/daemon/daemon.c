#include "daemon/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/notes.h"
#include "daemon/client.h"
#include "daemon/containers.h"
#include "daemon/lock.h"
#include "event/format.h"
#include "tenant/cgroup.h"
#include "tenant/container.h"

/* A daemon that was just killed holds the lock until the kernel has torn it down. */
#define LOCK_WAIT_S 3
#define CONTAINER_SYNC_TICKS 10

static struct kernel_plan daemon_plan(const struct daemon *daemon, const struct policy *policy)
{
	return (struct kernel_plan){
		.policy = policy,
		.containers = daemon->containers,
		.run_dir = RUN_DIR,
		.own_files = { daemon->program_path, daemon->options.policy_path,
			       daemon->options.events_path },
	};
}

/* Whoever started the daemon is in its cgroup too, and could no longer reload or stop it. */
static int policy_check_lockout(const struct policy *policy, struct error *error)
{
	cleanup_free char *own = cgroup_own();
	const struct policy_tenant *tenant = own ? policy_match_cgroup(policy, own) : NULL;

	if (!tenant || tenant->actions[CHECK_TAMPER] < ACTION_DENY)
		return 0;
	return error_set(
		error, -EDEADLK,
		"tenant %s matches the cgroup %s, which holds the daemon itself; start the daemon elsewhere or narrow the match",
		tenant->name, tenant->cgroup);
}

static int daemon_read_policy(const struct daemon *daemon, struct policy **ret, struct error *error)
{
	const char *path = daemon->options.policy_path;
	int r = path ? policy_load(path, ret, error) : policy_builtin(ret, error);

	if (r < 0)
		return r;
	policy_add_default(*ret);
	if (daemon->options.enforce_hooks)
		policy_enforce_hooks(*ret);
	return policy_check_lockout(*ret, error);
}

static void drivers_announce(const struct daemon *daemon)
{
	cleanup_json json_t *warnings = json_array();

	kernel_driver_warnings(daemon->kernel, warnings);
	notes_log(warnings, "warning: ");
}

static void daemon_follow_drivers(struct daemon *daemon)
{
	if (!kernel_follow_drivers(daemon->kernel))
		return;
	daemon->inventory.expiry = 0;
	drivers_announce(daemon);
}

static void daemon_reconcile(const struct daemon *daemon)
{
	bool limited = false;

	for (size_t i = 0; i < daemon->policy->tenant_count; i++)
		limited |= daemon->policy->tenants[i].gpu_limits[MEMORY_DEVICE] != 0;
	reconciler_tick(daemon->reconciler, limited && kernel_has_nvidia(daemon->kernel));
}

static void daemon_announce(const struct daemon *daemon)
{
	const struct policy *policy = daemon->policy;

	for (size_t i = 0; i < policy->warning_count; i++)
		log_line("%s", policy->warnings[i]);
	notes_log(kernel_warnings(daemon->kernel), "warning: ");
	drivers_announce(daemon);
	log_line("%s is live: %zu tenant%s, mode %s, attached by %s",
		 daemon->options.policy_path ?: "the built-in policy", policy->tenant_count,
		 policy->tenant_count == 1 ? "" : "s", policy->enforce ? "enforce" : "audit",
		 attach_mode_name(kernel_mode(daemon->kernel)));

	/* Reading the kernel's types and the policy took many times what the daemon keeps. */
	malloc_trim(0);
}

/* Opening a pipe again would hold up the daemon until somebody wrote to it. */
static int policy_check_rereadable(const char *path, struct error *error)
{
	struct stat status;

	if (!path || stat(path, &status) < 0 || S_ISREG(status.st_mode))
		return 0;
	return error_set(error, -ESPIPE, "%s: not a regular file, so it cannot be read again",
			 path);
}

static int daemon_reload(struct daemon *daemon, struct error *error)
{
	CLEANUP(policy_freep) struct policy *policy = NULL;
	int r = policy_check_rereadable(daemon->options.policy_path, error)
			?: daemon_read_policy(daemon, &policy, error);
	struct kernel_plan plan = daemon_plan(daemon, policy);

	if (r == 0)
		r = kernel_apply(daemon->kernel, &plan, error);
	if (r < 0) {
		log_line("reload refused, the old policy stays: %s", error->text);
		return r;
	}
	policy_free(daemon->policy);
	daemon->policy = TAKE_PTR(policy);
	daemon->stale = false;
	daemon_announce(daemon);
	return 0;
}

/* Lets go of everything in the kernel. What is pinned stays. */
static void daemon_detach(struct daemon *daemon)
{
	for (size_t i = 0; i < ARRAY_SIZE(daemon->sources); i++)
		if (daemon->sources[i])
			event_free(TAKE_PTR(daemon->sources[i]));
	monitor_free(TAKE_PTR(daemon->monitor));
	if (daemon->collector)
		collector_tick(daemon->collector, true);
	collector_free(TAKE_PTR(daemon->collector));
	reconciler_free(TAKE_PTR(daemon->reconciler));
	kernel_free(TAKE_PTR(daemon->kernel));
}

static json_t *on_command(void *context, const json_t *request, struct error *error)
{
	const char *command = json_text_at(request, "command"),
		   *tenant = json_text_at(request, "tenant");
	struct daemon *daemon = context;

	/* So that a reply accounts for everything that was raised before the request. */
	collector_read(daemon->collector);
	monitor_read(daemon->monitor);
	daemon_follow_drivers(daemon);
	if (strcmp(command, "status") == 0)
		return daemon_status(daemon, json_is_true(json_object_get(request, "images")));
	if (strcmp(command, "reload") == 0)
		return daemon_reload(daemon, error) < 0 ? NULL : daemon_status(daemon, false);
	if (strcmp(command, "trace") == 0)
		return monitor_trace_start(daemon->monitor, tenant,
					   json_number_value(json_object_get(request, "seconds")),
					   error) < 0
			       ? NULL
			       : json_object();
	if (strcmp(command, "trace-end") == 0)
		return monitor_trace_end(daemon->monitor, tenant, error);
	if (strcmp(command, "stop") == 0) {
		event_base_loopbreak(daemon->base);
		return json_object();
	}
	error_set(error, -EINVAL, "the running daemon does not know this command");
	return NULL;
}

static void on_event(void *context, json_t *event)
{
	struct daemon *daemon = context;
	char line[FORMAT_SIZE];
	ssize_t len;
	int r;

	containers_enrich(daemon, event);
	len = format_line(event, line, sizeof(line));
	r = len < 0 ? (int)len : output_file_write(&daemon->output, line, len);

	if (r < 0)
		daemon->unwritten += json_integer_value(json_object_get(event, "count"));
	if (r < 0 && r != daemon->output_error)
		log_line("cannot write events: %s", strerror(-r));
	daemon->output_error = r;
	if (len > 0)
		control_publish(daemon->control, line, len);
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

static void daemon_refresh_paths(struct daemon *daemon)
{
	struct kernel_plan plan = daemon_plan(daemon, daemon->policy);
	cleanup_json json_t *before = NULL;
	struct error error;

	if (!kernel_is_stale(daemon->kernel, &plan))
		return;
	plan.is_refresh = true;
	before = json_incref(kernel_warnings(daemon->kernel));
	daemon->stale = kernel_apply(daemon->kernel, &plan, &error) < 0;
	if (daemon->stale)
		log_line("cannot register the protected paths again: %s", error.text);
	else if (!json_equal(before, kernel_warnings(daemon->kernel)))
		notes_log(kernel_warnings(daemon->kernel), "warning: ");
}

static void daemon_check_health(struct daemon *daemon)
{
	struct error error;
	bool unhealthy = kernel_check_health(daemon->kernel, &error) < 0;

	if (unhealthy && !daemon->unhealthy)
		log_line("enforcement cannot be relied on: %s", error.text);
	else if (!unhealthy && daemon->unhealthy)
		log_line("enforcement holds again");
	daemon->unhealthy = unhealthy;
}

static void on_tick(int fd __attribute__((unused)), short what __attribute__((unused)),
		    void *context)
{
	struct daemon *daemon = context;

	output_file_follow(&daemon->output);
	collector_tick(daemon->collector, false);
	daemon_refresh_paths(daemon);
	daemon_follow_drivers(daemon);
	daemon_reconcile(daemon);
	monitor_tick(daemon->monitor);
	kernel_follow_clock(daemon->kernel);
	if (++daemon->ticks % CONTAINER_SYNC_TICKS == 0)
		containers_sync(daemon);
	daemon_check_health(daemon);
}

static void on_records(int fd __attribute__((unused)), short what __attribute__((unused)),
		       void *context)
{
	collector_read(((struct daemon *)context)->collector);
}

static void on_signal(int signal, short what __attribute__((unused)), void *context)
{
	struct daemon *daemon = context;
	struct error error;

	if (signal == SIGHUP) {
		daemon_reload(daemon, &error);
		return;
	}
	log_line("stopping; the policy stays in force until `gpuguard off`");
	event_base_loopbreak(daemon->base);
}

static int daemon_add_sources(struct daemon *daemon)
{
	const struct timeval second = { .tv_sec = 1 };
	struct event **source = daemon->sources;
	struct event_base *base = daemon->base;

	*source++ = event_new(base, -1, EV_PERSIST, on_tick, daemon);
	*source++ = event_new(base, collector_fd(daemon->collector), EV_READ | EV_PERSIST,
			      on_records, daemon);
	*source++ = evsignal_new(base, SIGHUP, on_signal, daemon);
	*source++ = evsignal_new(base, SIGINT, on_signal, daemon);
	*source++ = evsignal_new(base, SIGTERM, on_signal, daemon);
	for (size_t i = 0; i < ARRAY_SIZE(daemon->sources); i++)
		if (!daemon->sources[i] || event_add(daemon->sources[i], i ? NULL : &second) < 0)
			return -ENOMEM;
	return 0;
}

/* The socket opens last: an answer from it means that the policy is live. */
static int daemon_start(struct daemon *daemon, struct error *error)
{
	const struct collector_sink sink = { on_event, on_record, on_container, daemon };
	struct kernel_plan plan = daemon_plan(daemon, daemon->policy);
	int r = cgroup_check_unified(error);

	daemon->base = event_base_new();
	if (!daemon->base)
		return error_set(error, -ENOMEM, "cannot make an event loop: %m");
	if (r == 0)
		r = output_file_open(&daemon->output, daemon->base, daemon->options.events_path,
				     error);
	if (r == 0)
		r = kernel_start(&plan, &daemon->kernel, error);
	if (r < 0)
		return r;

	file_unblock(STDERR_FILENO);
	r = control_open(daemon->base, on_command, daemon, &daemon->control, error);
	if (r < 0)
		return r;
	daemon->collector = collector_new(kernel_shared(daemon->kernel), &daemon->inventory, sink);
	daemon->reconciler = reconciler_new(daemon->base, daemon->kernel, &daemon->inventory);
	if (daemon->collector)
		daemon->monitor = monitor_new(daemon->base, daemon->kernel, &daemon->policy,
					      daemon->collector);
	if (!daemon->monitor || !daemon->reconciler || daemon_add_sources(daemon) < 0)
		return error_set(error, -ENOMEM, "cannot read events: %m");
	daemon_reconcile(daemon);
	containers_sync(daemon);
	daemon_announce(daemon);
	return 0;
}

static void daemon_done(struct daemon *daemon)
{
	daemon_detach(daemon);
	control_close(daemon->control);
	output_file_close(&daemon->output);
	if (daemon->base)
		event_base_free(daemon->base);
	policy_free(daemon->policy);
	json_decref(daemon->containers);
	free(daemon->program_path);
}

/* The search of a private folder holds a descriptor for each level. */
static void descriptor_limit_raise(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

int daemon_run(const struct daemon_options *options, struct error *error)
{
	cleanup_close int lock = -EBADF; /* released after the daemon's own cleanup */
	CLEANUP(daemon_done) struct daemon daemon = { .options = *options };
	int r = daemon_read_policy(&daemon, &daemon.policy, error);

	if (r < 0)
		return r;
	lock = lock_take(LOCK_WAIT_S, error);
	if (lock < 0)
		return lock;

	signal(SIGPIPE, SIG_IGN);
	descriptor_limit_raise();
	daemon.program_path = realpath("/proc/self/exe", NULL);
	daemon.containers = containers_scan();
	r = daemon_start(&daemon, error);
	if (r == 0 && event_base_dispatch(daemon.base) < 0)
		return error_set(error, -EIO, "the event loop failed");
	return r;
}
