#include "output/sink.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/notes.h"

#define LOG_INTERVAL_NS (60 * NS_PER_S)
#define BACKOFF_FIRST_MS 250
#define BACKOFF_MAX_MS 30000

static const char *const drop_names[DROP_COUNT] = {
	[DROP_OVERFLOW] = "overflow",
	[DROP_REFUSED] = "refused",
	[DROP_ERROR] = "error",
	[DROP_CORRUPT] = "corrupt",
};

static void problem_log(const struct sink *sink)
{
	cleanup_json json_t *notes = json_array();

	notes_add(notes, "output to %s: %s", sink->name, sink->problem.text);
	notes_log(notes, "");
}

void sink_fail(struct sink *sink, int code, const char *format, ...)
{
	int64_t now = clock_ns(CLOCK_MONOTONIC);
	va_list args;

	va_start(args, format);
	errno = -code;
	vsnprintf(sink->problem.text, sizeof(sink->problem.text), format, args);
	va_end(args);

	if (!sink->failures || now - sink->logged_ns >= LOG_INTERVAL_NS) {
		sink->logged_ns = now;
		problem_log(sink);
	}
	sink->failures++;
	sink->failing = true;
}

json_t *sink_status(const struct sink *sink)
{
	json_t *dropped = json_object();

	for (enum drop reason = 0; reason < DROP_COUNT; reason++)
		json_count(dropped, drop_names[reason], sink->dropped[reason]);
	return json_pack("{sb so? sI so sI sI sI}", "up", !sink->failing, "problem",
			 sink->failing ? json_line(sink->problem.text) : NULL, "sent",
			 (json_int_t)sink->sent, "dropped", dropped, "failures",
			 (json_int_t)sink->failures, "queued_bytes", (json_int_t)sink->queued,
			 "capacity_bytes", (json_int_t)MIN(sink->capacity, INT64_MAX));
}

void sink_warnings(const struct sink *sink, json_t *warnings)
{
	uint64_t dropped = 0;

	for (enum drop reason = 0; reason < DROP_COUNT; reason++)
		dropped += sink->dropped[reason];
	if (sink->failing)
		notes_add(warnings, "output to %s: %s", sink->name, sink->problem.text);
	if (dropped)
		notes_add(warnings, "output to %s: %" PRIu64 " event%s dropped since the start",
			  sink->name, dropped, dropped == 1 ? "" : "s");
}

int64_t sink_backoff_ms(unsigned int failures)
{
	uint32_t full = MIN(BACKOFF_FIRST_MS << MIN(MAX(failures, 1) - 1, 16), BACKOFF_MAX_MS);

	return full - arc4random_uniform(full / 2);
}

void sink_timer_set(struct event *timer, int64_t ms)
{
	evtimer_add(timer, &((struct timeval){ ms / 1000, ms % 1000 * 1000 }));
}
