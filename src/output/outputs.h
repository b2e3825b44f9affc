/* Every sink of events, and the listener for metrics and health. None waits for another. */
#pragma once

#include <event2/event.h>

#include "base/json.h"
#include "output/options.h"

struct outputs;

/* Reads the credentials and the resolver's settings. The options are copied. */
int outputs_new(struct event_base *base, const struct output_options *options, const char *node,
		struct outputs **ret, struct error *error);

/*
 * Opens the log file, the spool and the listener. The callbacks run only from the event loop.
 * status returns a new reference to what `status --json` shows, or NULL; ready says why not.
 */
int outputs_open(struct outputs *outputs, json_t *(*status)(void *),
		 bool (*ready)(void *, struct error *), void *context, struct error *error);

/*
 * Adds "id" and "node" to the event, and hands it to each sink. Returns its JSON line, with a
 * newline and no NUL, which is valid until the next call; or NULL if it is too long. Never blocks.
 */
const char *outputs_write(struct outputs *outputs, json_t *event, size_t *ret_len);

/* Each second. */
void outputs_tick(struct outputs *outputs);

json_t *outputs_status(const struct outputs *outputs);

/* The sum of "count" over the events that the file refused. */
uint64_t outputs_unwritten(const struct outputs *outputs);

void outputs_warnings(const struct outputs *outputs, json_t *warnings);

/* Before the event base is freed. Takes NULL. */
void outputs_free(struct outputs *outputs);

DEFINE_CLEANUP(struct outputs *, outputs_free)
