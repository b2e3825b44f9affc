/* What every event must satisfy, for the property test and the fuzzer. */
#pragma once

#include "event/format.h"
#include "event/line.h"
#include "text_check.h"

/*
 * The event's line is what jansson would write, has the required fields, and comes back from
 * line_parse() unchanged, which means that no string in it needed neutralising.
 */
static inline bool event_is_sound(const json_t *event)
{
	static char line[FORMAT_SIZE];
	cleanup_free char *expected = json_dumps(event, JSON_COMPACT);
	cleanup_json json_t *parsed = NULL;
	ssize_t len = format_line(event, line, sizeof(line)) - 1;
	struct error error;

	if (!expected || len != (ssize_t)strlen(expected) || memcmp(line, expected, len) != 0)
		return false;
	if (!text_is_clean(line, len) || line_parse(line, len, &parsed, &error) < 0)
		return false;

	const json_t *message = json_object_get(event, "message");
	return json_equal(event, parsed) &&
	       json_string_value(message)[json_string_length(message) - 1] == '.';
}
