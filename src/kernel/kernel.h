/* The guard's programs in the kernel: started with a policy, given others, and left running. */
#pragma once

#include <stdbool.h>

#include "abi/state.h"
#include "base/error.h"
#include "base/json.h"
#include "policy/policy.h"

enum attach_mode {
	ATTACH_LSM,
	ATTACH_FMOD_RET,
};

/* A policy, and the guard's own paths, which tenants may not touch. */
struct kernel_plan {
	const struct policy *policy;
	const char *run_dir;
	const char *own_files[3]; /* NULL where unused */
	bool is_refresh;          /* the daemon's own doing, not the operator's */
};

/* The pinned maps, mapped into this process. */
struct kernel_shared {
	struct state *state;
	struct roster_entry *roster;
	struct fold *folds;
	int events_fd;
};

struct kernel;

/*
 * Loads, attaches, proves that a denial works, pins, and only then retires the programs of an
 * earlier daemon. On failure those are still in force.
 */
int kernel_start(const struct kernel_plan *plan, struct kernel **ret, struct error *error);

/* Switches policy in one step. On failure the old one is still in force. */
int kernel_apply(struct kernel *kernel, const struct kernel_plan *plan, struct error *error);

/* Whether a protected path has appeared, been replaced or gained a mount since the last apply. */
bool kernel_is_stale(struct kernel *kernel, const struct kernel_plan *plan);

/* Leaves the pinned programs running. */
void kernel_free(struct kernel *kernel);
DEFINE_CLEANUP(struct kernel *, kernel_free)

enum attach_mode kernel_mode(const struct kernel *kernel);
const char *attach_mode_name(enum attach_mode mode);
const struct kernel_shared *kernel_shared(const struct kernel *kernel);

/* What the last apply could not protect in full, as notes. */
json_t *kernel_warnings(const struct kernel *kernel);

/* Checks, now, that denials work and that none can have been skipped. */
int kernel_check_health(const struct kernel *kernel, struct error *error);
