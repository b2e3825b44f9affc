/* What the runtimes' own files tell of a container. No socket of theirs is needed. */
#pragma once

#include <stdbool.h>

#include "base/json.h"

/* Ids are used in paths, so one with other characters than the runtimes allow is not looked up. */
bool container_id_is_plain(const char *id);

/* An object with "name" and "image", each where it is known. bundle may be NULL. */
json_t *container_describe(const char *id, const char *bundle);

/* The running containers: under each id, its description and its "cgroup_id". */
json_t *containers_scan(void);
