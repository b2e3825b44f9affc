/* The flags that `broker serve` takes for nodes. */
#include <getopt.h>
#include <string.h>

#include "attest/fleet/fleet.h"
#include "attest/fleet/route.h"
#include "attest/fleet/taint.h"
#include "attest/verify/reference.h"
#include "base/duration.h"

#define TIME_MAX_S (7 * 24 * 3600)

enum {
	NODE_POLICY = 1,
	NODE_ACCOUNT,
	NODE_SELECTOR,
	KUBECONFIG,
	TAINT,
	PLAIN_HOSTS,
	LAPSE,
	GRACE,
	MAX_TAINTED
};

static const struct option options[] = {
	{ "node-policy", required_argument, NULL, NODE_POLICY },
	{ "node-account", required_argument, NULL, NODE_ACCOUNT },
	{ "node-selector", required_argument, NULL, NODE_SELECTOR },
	{ "kubeconfig", required_argument, NULL, KUBECONFIG },
	{ "taint", no_argument, NULL, TAINT },
	{ "plain-hosts", no_argument, NULL, PLAIN_HOSTS },
	{ "lapse", required_argument, NULL, LAPSE },
	{ "grace", required_argument, NULL, GRACE },
	{ "max-tainted", required_argument, NULL, MAX_TAINTED },
	{},
};

static struct fleet fleet = {
	.user = "system:serviceaccount:gpuguard:gpuguard-attest-node",
	.roster.rules = { .lapse = 300, .grace = 600, .cap = 10, .cap_is_percent = true },
};
static const char *given; /* the last flag's name */

static int account_parse(const char *value, struct error *error)
{
	const char *slash = strchrnul(value, '/');
	cleanup_free char *namespace = strndup(value, slash - value);

	if (!*slash || !namespace || strlen(namespace) > 63 || !taint_is_node_name(namespace) ||
	    !taint_is_node_name(slash + 1))
		return error_set(error, -EINVAL, "--node-account takes NAMESPACE/NAME");
	snprintf(fleet.user, sizeof(fleet.user), "system:serviceaccount:%s:%s", namespace,
		 slash + 1);
	return 0;
}

static int time_parse(const char *value, int least, double *ret, struct error *error)
{
	if (duration_parse(value, ret) < 0 || !(*ret >= least && *ret <= TIME_MAX_S))
		return error_set(error, -EINVAL, "--%s takes a time from %ds to 168h", given,
				 least);
	return 0;
}

static int cap_parse(const char *value, struct fleet_rules *rules, struct error *error)
{
	char *end;
	const unsigned long cap = strtoul(value, &end, 10);

	rules->cap_is_percent = strcmp(end, "%") == 0;
	rules->cap = cap;
	if (end == value || (*end && !rules->cap_is_percent) ||
	    cap > (rules->cap_is_percent ? 100 : FLEET_NODES_MAX))
		return error_set(error, -EINVAL, "--max-tainted takes 0 to %d, or 0%% to 100%%",
				 FLEET_NODES_MAX);
	return 0;
}

static int option_take(int val, const char *value, struct error *error)
{
	given = options[val - NODE_POLICY].name;
	switch (val) {
	case NODE_POLICY:
		fleet.policy_path = value;
		return 0;
	case NODE_ACCOUNT:
		return account_parse(value, error);
	case NODE_SELECTOR:
		fleet.selector = value;
		return 0;
	case KUBECONFIG:
		fleet.kubeconfig = value;
		return 0;
	case TAINT:
		fleet.taints = true;
		return 0;
	case PLAIN_HOSTS:
		fleet.plain_hosts = true;
		return 0;
	case LAPSE:
		return time_parse(value, 1, &fleet.roster.rules.lapse, error);
	case GRACE:
		return time_parse(value, 0, &fleet.roster.rules.grace, error);
	default:
		return cap_parse(value, &fleet.roster.rules, error);
	}
}

static void stop(void)
{
	kube_free(fleet.kube);
	fleet.kube = NULL;
	pass_stop(&fleet);
	roster_done(&fleet.roster);
	reference_freep(&fleet.policy);
	fleet.policy = NULL;
}

static int start(struct broker *broker, struct error *error)
{
	const struct kube_options kube = { .kubeconfig = fleet.kubeconfig };
	int r;

	if (!fleet.policy_path)
		return given ? error_set(error, -EINVAL, "--%s needs --node-policy", given) : 0;
	if (fleet.selector && !fleet.taints)
		return error_set(error, -EINVAL, "--node-selector needs --taint");
	if (fleet.plain_hosts && (fleet.taints || fleet.kubeconfig))
		return error_set(error, -EINVAL,
				 "--plain-hosts goes with neither --taint nor --kubeconfig");
	fleet.broker = broker;
	r = admit_policy_load(&fleet, error);
	if (r >= 0 && !fleet.plain_hosts &&
	    (r = kube_new(broker_events(broker), &kube, &fleet.kube, error)) >= 0)
		r = pass_start(&fleet, error);
	if (r >= 0 && (r = broker_route(broker, FLEET_ROUTE, admit_handle, &fleet)) < 0)
		error_set(error, r, "cannot serve " FLEET_ROUTE ": %m");
	if (r < 0)
		stop();
	return r;
}

const struct broker_extension fleet_extension = { options, option_take, start, stop };
