/* The profiles, and how a policy's modes and responses turn them into actions. */
#pragma once

#include "policy/policy.h"

/* X(id, name) */
#define PROFILES(X)                       \
	X(PROFILE_INFERENCE, "inference") \
	X(PROFILE_TRAINING, "training")   \
	X(PROFILE_AGENT, "agent")         \
	X(PROFILE_INFRASTRUCTURE, "infrastructure")

enum mode {
	MODE_UNSET,
	MODE_ENFORCE,
	MODE_AUDIT,
	MODE_OFF,
};

struct setting {
	enum mode mode;
	enum response response;
};

/* What the top level, or one tenant, says. */
struct scope {
	bool audit_only; /* at the top level */
	bool dry_run;
	struct setting plain;
	struct setting rules[RULE_COUNT];
};

/* Sets the tenant's profile, and the GPU groups and memory that come with it. */
void profile_apply(struct policy_tenant *tenant, enum profile profile);

/* Sets the tenant's mode and actions. Its limits must be set already. */
void profile_resolve(struct policy_tenant *tenant, const struct scope *top, const struct scope *own,
		     bool has_allow_list);

/* own is what the top level's "hooks" says. */
void profile_resolve_hooks(struct policy *policy, const struct scope *top, const struct scope *own);
