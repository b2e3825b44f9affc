/* A list of sentences for the operator, as a JSON array. */
#pragma once

#include "base/json.h"

/* Appends the sentence, escaped as by text_neutralise(). "%m" expands to the meaning of errno. */
void notes_add(json_t *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* If there are notes from *first on, appends {rule, cause} with that one, and moves *first past
 * them. */
void notes_degrade(json_t *degraded, const char *rule, const json_t *notes, size_t *first);

/* Prints each with log_line(), after the prefix. */
void notes_log(const json_t *notes, const char *prefix);

/* A JSON string from any bytes. */
json_t *json_line(const char *bytes);
