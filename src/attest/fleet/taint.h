/* The taint, in the JSON of a Node. */
#pragma once

#include "attest/fleet/decide.h"
#include "base/json.h"

#define TAINT_KEY "gpuguard.io/unattested"
/* NodeRestriction keeps a kubelet from changing labels with this prefix. */
#define TAINT_LABEL "node-restriction.kubernetes.io/gpuguard-attest"

/* The values of a taint that the broker put back, by which it counts them after a restart. */
#define TAINT_FAILED "failed"
#define TAINT_LAPSED "lapsed"

/* A DNS subdomain, and so safe in a path and in a log. */
bool taint_is_node_name(const char *name);

/* A new {uid, name, taints}, or NULL unless it is a Node with the label. */
json_t *taint_summary(const json_t *node);

enum fleet_gate taint_gate(const json_t *summary);
bool taint_is_unreachable(const json_t *summary);

/*
 * A JSON patch that adds the taint with this value, or lifts it for NULL. It touches no other
 * taint, and fails if the node has been replaced or has left the pool. It does not test the
 * resourceVersion: a node could then keep the taint off by updating its status all the time.
 */
json_t *taint_patch(const json_t *summary, const char *value);
