/* What the sinks share: their counts, their health and their pauses. */
#pragma once

#include <event2/event.h>

#include "base/error.h"
#include "base/json.h"

enum drop {
	DROP_OVERFLOW, /* no room to wait in */
	DROP_REFUSED,  /* by the receiver, for good */
	DROP_ERROR,    /* it could not be formatted or stored */
	DROP_CORRUPT,  /* a damaged record in the spool */
	DROP_COUNT,
};

struct sink {
	const char *name; /* NULL while it is off */
	uint64_t sent, failures, dropped[DROP_COUNT];
	uint64_t queued, capacity; /* bytes */
	bool failing;
	int64_t logged_ns;
	struct error problem;
};

/* Counts a failure. The log gets at most a line a minute. "%m" expands to the meaning of code. */
void sink_fail(struct sink *sink, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

static inline void sink_deliver(struct sink *sink, uint64_t events)
{
	sink->sent += events;
	sink->failing = false;
}

static inline void sink_drop(struct sink *sink, enum drop reason, uint64_t events)
{
	sink->dropped[reason] += events;
}

json_t *sink_status(const struct sink *sink);
void sink_warnings(const struct sink *sink, json_t *warnings);

/* The pause after this many failures in a row, shortened at random so that a fleet spreads out. */
int64_t sink_backoff_ms(unsigned int failures);

void sink_timer_set(struct event *timer, int64_t ms);
