/* A JSON file of the daemon's that must survive a crash and a reboot. */
#pragma once

#include "base/json.h"

/*
 * The "data" of the file, or an empty object if there is none. A file that is damaged or of another
 * version is renamed to NAME.unread, and logged.
 */
json_t *store_load(const char *folder, const char *name, int version);

/* Replaces the file in one step. */
int store_save(const char *folder, const char *name, int version, json_t *data);
