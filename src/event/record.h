/* The texts of a kernel record, read without trusting its lengths or terminators. */
#pragma once

#include <stdbool.h>

#include "abi/event.h"
#include "base/json.h"

/* Each returns escaped JSON, or NULL if out of memory. */

/* A string that fills the field or ends at a NUL. */
json_t *record_text(const char *field, size_t size);

/* Paths in their usual order: empty if absent, and starting with "..." if cut. */
json_t *record_path(const struct event_record *record);
json_t *record_exe(const struct event_record *record);

/* The same, from components as in a record's path, and no longer than that field. */
json_t *record_components(const char *components, size_t len, bool cut);

/* An array of strings, with secrets masked. */
json_t *record_args(const struct event_record *record);

json_t *record_container_id(const struct event_record *record);
