/*
 * What the broker knows of the nodes, by UID. It is only in memory: the taints say which nodes are
 * closed, and after a restart every other has a whole lapse and grace period to attest in.
 */
#pragma once

#include "attest/fleet/decide.h"
#include "base/json.h"

/* Starts with its rules, and otherwise as all zeroes. */
struct roster {
	struct fleet_rules rules;
	struct fleet_node *nodes; /* in the order of their UIDs */
	size_t count;
	struct fleet_time now; /* of the last roster_observe() */
};

/* How often roster_observe() is due, in seconds. */
double roster_period(const struct fleet_rules *rules);

/* Valid until the next report or observation. */
struct fleet_node *roster_find(const struct roster *roster, const char *uid);

struct roster_report {
	const char *uid, *name;
	bool accepted;
	bool flagged; /* the agent says that it has its flag; this opens nothing */
};

/* Returns whether the node is admitted, or -E2BIG or -ENOMEM. */
int roster_report(struct roster *roster, const struct roster_report *report, double now);

/* Takes in the whole pool, as {UID: taint_summary()}. */
int roster_observe(struct roster *roster, const json_t *pool, double now);

void roster_done(struct roster *roster);
