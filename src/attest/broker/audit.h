/* STORE/audit.log: a JSON line for each decision. Opened for each, so it may be renamed away. */
#pragma once

#include "base/error.h"
#include "base/json.h"

#define AUDIT_SCHEMA 1

/* The last bytes of the volume are kept for grants, which strangers cannot cause. */
#define AUDIT_RESERVE (16 << 20)

/* {schema, time, event, decision}, then the members of details, which it takes. */
json_t *audit_record(const char *event, const char *decision, json_t *details);

/*
 * Appends the record. One whose decision is "denied" is not flushed to the disk, and fails with
 * -EDQUOT rather than use the reserve.
 */
int audit_write(const char *store, const json_t *record, struct error *error);

/* Past this size, makes the log audit.log.1, and that audit.log.2, up to AUDIT_KEPT. */
#define AUDIT_KEPT 4
void audit_rotate(const char *store, uint64_t size_max);

/* Whether a grant could be recorded now. */
int audit_check(const char *store, struct error *error);
