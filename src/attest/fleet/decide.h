/* Which nodes to open and which to close. A pure function: no clock, no I/O, no state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define FLEET_NODES_MAX 20000
#define FLEET_UID_SIZE 64
#define FLEET_NAME_SIZE 254

struct fleet_rules {
	double lapse; /* how long an attestation counts */
	double grace; /* how long a node may then deviate */
	unsigned int cap;
	bool cap_is_percent;
};

/* Nodes are given only watched time to fail in: it stands still while the broker is cut off. */
struct fleet_time {
	double real, watched;
};

enum fleet_gate {
	FLEET_OPEN,
	FLEET_STARTING, /* tainted by someone else, as at its registration */
	FLEET_CLOSED,   /* by the broker; only these count against the cap */
};

enum fleet_verdict {
	FLEET_UNHEARD,
	FLEET_ACCEPTED,
	FLEET_REJECTED,
};

struct fleet_node {
	char uid[FLEET_UID_SIZE], name[FLEET_NAME_SIZE];
	bool pooled;      /* its gate is the taint; otherwise only its agent's flag */
	bool unreachable; /* it gets no pods anyway, so it takes no place under the cap */
	enum fleet_gate gate;
	enum fleet_verdict verdict; /* the latest */
	struct fleet_time heard;    /* of that verdict */
	double known;               /* watched time, as is the next */
	double good_until;          /* it deviates from then on */
	bool held;                  /* the last decision was FLEET_HOLD */
	unsigned int conflicts;     /* of its patches, in a row */
};

enum fleet_action {
	FLEET_LEAVE,
	FLEET_LIFT,
	FLEET_CLOSE,
	FLEET_HOLD, /* it would be closed but for the cap */
};

/* How many of this many nodes may be closed. Under 100%, a percentage leaves one open. */
size_t fleet_cap(const struct fleet_rules *rules, size_t nodes);

/* One action a node. The pool and the other nodes each have a cap of their own. */
void fleet_decide(const struct fleet_rules *rules, const struct fleet_node *nodes, size_t count,
		  struct fleet_time now, enum fleet_action *ret);
