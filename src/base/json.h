/* jansson, with this project's cleanup attribute. */
#pragma once

#include <jansson.h>

#include "base/cleanup.h"

#define cleanup_json CLEANUP(json_decrefp)

/* The string at this key; empty if there is none. */
static inline const char *json_text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

/* For another program's file. NULL unless it is a regular file of JSON, of at most 16 MiB. */
json_t *json_read(const char *path);
