/* A rule describes what it saw; respond.bpf.c decides, acts and reports. */
#pragma once

#include "bpf/tenant.h"

struct violation {
	tenancy_t actor;
	__u8 rule;
	__u8 action;
	__u8 unstoppable; /* the hook cannot refuse */
	__u8 verdict;     /* set by violation_respond() */
	__u16 op;
	__u16 other_tenant;
	__u32 flags;
	__u64 other_task;
	__u64 dentry;
	__u64 mount;  /* a vfsmount; 0 in the hooks that are given none */
	__u64 launch; /* of the container, if that is not the current task's */
	__u64 arg[4];
};

#define AS_CASE(check, rule) \
	case check:          \
		return rule;

static __always_inline enum rule check_rule(enum check check)
{
	switch (check) {
		CHECKS(AS_CASE) /* NOLINT(bugprone-branch-clone) */
	default:
		return RULE_COUNT;
	}
}

#define VIOLATION(tenancy, check, ...)                                \
	((struct violation){ .actor = (tenancy),                      \
			     .rule = check_rule(check),               \
			     .action = tenant_action(tenancy, check), \
			     __VA_ARGS__ })

/* In the first two the current task may be the host's, and the last is not the tenant's fault. */
static __always_inline bool violation_has_target(const struct violation *violation)
{
	return violation->op != OP_CGROUP_LEAVE && violation->op != OP_TRACEME &&
	       violation->op != OP_GPU_UNATTESTED;
}

/* Returns nonzero if the operation must be refused, whether or not the report got through. */
int violation_respond(struct violation *violation);

/* Sends the record, folds it into an earlier one, or counts it as lost. */
int violation_report(const struct violation *violation);

/* Each fills its part of a record. */
int record_describe_process(struct event_record *record);
int record_describe_boundary(struct event_record *record, tenancy_t actor, __u64 cgroup);
int record_describe_files(struct event_record *record, __u64 dentry, __u64 mount);

static __always_inline void violation_set_path(struct violation *violation, const struct path *path)
{
	violation->dentry = (__u64)READ(path, dentry);
	violation->mount = (__u64)READ(path, mnt);
}
