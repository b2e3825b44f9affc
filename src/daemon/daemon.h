/* The daemon: applies the policy, then carries events out and commands in. */
#pragma once

#include "daemon/collector.h"
#include "daemon/control.h"
#include "daemon/reconcile.h"
#include "monitor/monitor.h"
#include "output/file.h"

struct daemon_options {
	const char *policy_path; /* NULL for the built-in policy */
	const char *events_path; /* NULL for standard output */
	bool enforce_hooks;
};

struct daemon {
	struct daemon_options options;
	char *program_path;
	struct policy *policy;
	struct kernel *kernel;
	struct collector *collector;
	struct control *control;
	struct reconciler *reconciler;
	struct monitor *monitor;
	struct inventory inventory;
	json_t *containers; /* by id */
	unsigned int ticks;
	struct output_file output;
	struct event_base *base;
	struct event *sources[5];
	uint64_t unwritten; /* the sum of the counts of the events that the output refused */
	int output_error;   /* of the last write */
	bool unhealthy;
	bool stale; /* protected paths have changed, and are not registered again yet */
};

/* Returns after a signal or the stop command, and leaves the policy in force. */
int daemon_run(const struct daemon_options *options, struct error *error);

/* The reply to the status command. with_images lists each tenant's GPU code. */
json_t *daemon_status(struct daemon *daemon, bool with_images);
