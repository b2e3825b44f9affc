/* The daemon's state in Prometheus's text format. */
#pragma once

#include <event2/buffer.h>

#include "base/json.h"

/* Of one metric. Only a policy's names and the daemon's own words are labels, never a pod's. */
#define METRICS_SERIES_MAX 4096

/* Adds the event to a tally, which starts as an empty object. */
void metrics_count(json_t *tally, const json_t *event);

/* Forgets the tenants that the status no longer has. */
void metrics_prune(json_t *tally, const json_t *status);

/* status is that of `status --json`, or NULL, and sinks that of outputs_status(). */
void metrics_write(struct evbuffer *out, const json_t *status, const json_t *sinks, json_t *tally);
