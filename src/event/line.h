/* A line of an event stream or a saved log, which anyone may have edited. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/json.h"

/* Several times the longest line that the daemon can write. */
#define LINE_SIZE_MAX 65536

/*
 * Reads a line without its newline. Returns 1, or 0 at the end of the stream. A line that is too
 * long is read to its end and gives -EMSGSIZE.
 */
int line_read(FILE *stream, char line[static LINE_SIZE_MAX], size_t *ret_len);

/*
 * Returns an event or a {"skipped": N} notice, with nothing in any key or string that a terminal
 * acts on. Fails with -EBADMSG if the line is neither.
 */
int line_parse(const char *line, size_t len, json_t **ret, struct error *error);

/* N if this is a notice, and otherwise 0. */
json_int_t line_skipped(const json_t *line);
