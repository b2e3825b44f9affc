/* What the parts of the broker's side share. */
#pragma once

#include <sys/stat.h>

#include "attest/broker/extension.h"
#include "attest/fleet/roster.h"
#include "base/clock.h"
#include "kube/kube.h"

struct fleet {
	const char *policy_path, *kubeconfig, *selector;
	char user[384]; /* the agents' service account, as a TokenReview names it */
	bool taints;
	bool plain_hosts; /* no Kubernetes: the hosts have no names, and each gets its verdict */

	struct broker *broker;
	struct kube *kube;
	struct reference *policy;
	struct stat policy_file;
	struct roster roster;

	/* One pass at a time: list the pool, decide, and wait for the patches. */
	struct event *timer;
	json_t *pool; /* NULL between passes */
	size_t patches;
	bool hurry;
	struct error problem; /* the last that was logged */
};

/* Counts a suspension too. */
static inline double fleet_now(void)
{
	return (double)clock_ns(CLOCK_BOOTTIME) / NS_PER_S;
}

/* Words for a failed request to the API server. */
void fleet_failure(struct error *error, const char *action, int status, const json_t *reply);

int pass_start(struct fleet *fleet, struct error *error);
/* Brings the next pass forward. */
void pass_hurry(struct fleet *fleet);
/* After kube_free(). */
void pass_stop(struct fleet *fleet);

/* Reads the node policy if its file has changed. After a failure the last good one stays. */
int admit_policy_load(struct fleet *fleet, struct error *error);
broker_handler admit_handle;
