/* An event as a line of JSON. */
#pragma once

#include <sys/types.h>

#include "base/json.h"

/* Holds any event of event.h. */
#define FORMAT_SIZE 32768

/*
 * Writes what json_dumpb() with JSON_COMPACT would, then a newline and no NUL, for a seventh of the
 * instructions. Returns the length, or -EMSGSIZE if the line does not fit.
 */
ssize_t format_line(const json_t *event, char *line, size_t size);
