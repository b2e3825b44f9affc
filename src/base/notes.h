/* A list of sentences for the operator, as a JSON array. */
#pragma once

#include "base/json.h"

/* Appends the sentence, escaped as by text_neutralise(). "%m" expands to the meaning of errno. */
void notes_add(json_t *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints each with log_line(), after the prefix. */
void notes_log(const json_t *notes, const char *prefix);

/* A JSON string from any bytes. */
json_t *json_line(const char *bytes);
