/* Contains what has violated its policy: kills, freezes, isolates and evicts it, and lets it go
 * again. */
#pragma once

#include "daemon/client.h"
#include "daemon/cluster.h"
#include "daemon/collector.h"

#define RESPONDER_LINK RUN_DIR "/state" /* to the daemon's state folder */

struct responder;

struct responder_setup {
	struct cluster *cluster;
	struct kernel *kernel; /* these three are NULL if the guard is off, and only cleans up */
	struct policy *const *policy;
	struct collector *collector;
	json_t *(*recent_events)(void *context, const char *tenant);
	void *context;
};

/* Takes up what an earlier daemon had contained, and what the kernel has isolated since. */
struct responder *responder_new(struct responder_setup setup);

/* After the cluster's requests have been cancelled. */
void responder_free(struct responder *responder);

/* For each event, once it is out. */
void responder_see(struct responder *responder, const struct event_record *record);

/* For each change of a pod in the API. */
void responder_see_pod(struct responder *responder, const json_t *object);

/* Once a second. */
void responder_tick(struct responder *responder);

/* Whether the API server has yet to hear of something. */
bool responder_is_busy(const struct responder *responder);

/* The request has "pod", "container", "tenant" or "all". Returns the cgroups that were released. */
json_t *responder_release(struct responder *responder, const json_t *request);

/* Adds "contained" and "responses". */
void responder_status(const struct responder *responder, json_t *status, json_t *warnings);

/* With no daemon: thaws everything. The next daemon removes the labels and network policies. */
void responder_release_stored(const char *state_dir);
