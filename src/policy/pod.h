/* Which entry a pod gets, and whether one entry is worth more to it than another. */
#pragma once

#include "base/json.h"
#include "policy/policy.h"

static inline bool policy_tenant_matches_pods(const struct policy_tenant *tenant)
{
	return tenant->namespaces.count || tenant->labels.count;
}

bool policy_tenant_has_namespace(const struct policy_tenant *tenant, const char *namespace);

/* The entry for containers that no other matches, even before policy_add_default(). */
const struct policy_tenant *policy_default(const struct policy *policy);

/* The first entry that matches, or else the default. labels is an object of strings. */
const struct policy_tenant *policy_match_pod(const struct policy *policy, const char *namespace,
					     const json_t *labels);

/* Something that the tenant may do and the other may not, in words; or NULL. */
const char *policy_gain(const struct policy_tenant *tenant, const struct policy_tenant *other);

/* Something of other pods or of the host that the tenant's pods can reach, in words; or NULL. */
const char *policy_access(const struct policy *policy, const struct policy_tenant *tenant);
