// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Share policies, and the duplicates that they permit. */
#include "sim.h"

static const struct sim_shares same_process_only = {
	.count = 1,
	.policies = { { .type = NV_SHARE_PID, .access = NV_ACCESS_DUP } },
};

/* Who asks for a duplicate. The client and the GPU are unset when UVM asks. */
struct taker {
	struct sim_identity identity;
	u32 client;
	const struct sim_gpu *gpu;
};

static const struct sim_shares *shares_in_force(const struct sim_object *object)
{
	while (object && !object->shares)
		object = object->parent;
	return object ? object->shares : &same_process_only;
}

static bool admits(const struct nv_share_policy *policy, const struct sim_object *object,
		   const struct taker *taker)
{
	const struct sim_identity *owner = &object->client->creator;

	switch (policy->type) {
	case NV_SHARE_ALL:
		return true;
	case NV_SHARE_TOKEN:
		return uid_eq(owner->euid, taker->identity.euid) ||
		       owner->tgid == taker->identity.tgid;
	case NV_SHARE_CLIENT:
		return policy->target == taker->client;
	case NV_SHARE_PID:
		return owner->tgid == taker->identity.tgid;
	case NV_SHARE_PARTITION:
		/* With no MIG partitions, it restricts nobody and grants nothing. */
		return policy->action & NV_SHARE_REQUIRE;
	case NV_SHARE_GPU:
		return !taker->gpu || taker->gpu == object->gpu;
	default:
		return false;
	}
}

/* At least one ordinary policy must admit the taker, and every required one. */
static bool may_duplicate(const struct sim_object *object, const struct taker *taker)
{
	const struct sim_shares *shares = shares_in_force(object);
	bool granted = taker->client == object->client->root.handle;

	for (unsigned int i = 0; i < shares->count; i++) {
		const struct nv_share_policy *policy = &shares->policies[i];

		if (!(policy->action & NV_SHARE_REQUIRE))
			granted |= admits(policy, object, taker);
		else if (!admits(policy, object, taker))
			return false;
	}
	return granted;
}

static void remove_policy(struct sim_shares *shares, const struct nv_share_policy *policy)
{
	for (unsigned int i = 0; i < shares->count; i++) {
		struct nv_share_policy *old = &shares->policies[i];

		if (old->type == policy->type &&
		    (old->type != NV_SHARE_CLIENT || old->target == policy->target)) {
			*old = shares->policies[--shares->count];
			return;
		}
	}
}

u32 sim_share_apply(struct sim_object *object, const struct nv_share_policy *policy)
{
	struct sim_shares *shares;

	if (policy->type > NV_SHARE_FABRIC_MANAGER)
		return NV_ERR_INVALID_ARGUMENT;
	shares = object->shares ?: kmemdup(shares_in_force(object), sizeof(*shares), GFP_KERNEL);
	if (!shares)
		return NV_ERR_NO_MEMORY;
	object->shares = shares;

	if (!(policy->action & NV_SHARE_COMPOSE))
		shares->count = 0;
	/* Duplication is the only right that is modelled. */
	if (!(policy->access & NV_ACCESS_DUP))
		return NV_OK;
	remove_policy(shares, policy);
	if (policy->action & NV_SHARE_REVOKE)
		return NV_OK;
	if (shares->count == ARRAY_SIZE(shares->policies))
		return NV_ERR_INSUFFICIENT_RESOURCES;
	shares->policies[shares->count++] = *policy;
	return NV_OK;
}

u32 sim_share(struct sim_file *file, const struct nv_share *request)
{
	struct sim_object *object;

	guard(mutex)(&rm_lock);
	return sim_object_find(file, request->client, request->object, &object)
		       ?: sim_share_apply(object, &request->policy);
}

u32 sim_dup(struct sim_file *file, struct nv_dup *request)
{
	struct sim_object *parent, *source;
	u32 status;

	guard(mutex)(&rm_lock);
	status = sim_object_find(file, request->client, request->parent, &parent);
	if (!status)
		status = sim_object_find(NULL, request->source_client, request->source_object,
					 &source);
	if (status)
		return status;

	struct taker taker = { parent->client->creator, request->client, parent->gpu };

	if (!may_duplicate(source, &taker))
		return NV_ERR_INSUFFICIENT_PERMISSIONS;
	if (!source->memory && source->class->kind != SIM_PLAIN)
		return NV_ERR_INVALID_ARGUMENT;
	if ((source->gpu && !parent->gpu) || (source->memory && parent->class->kind != SIM_DEVICE &&
					      parent->class->kind != SIM_SUBDEVICE))
		return NV_ERR_INVALID_OBJECT_PARENT;
	return sim_object_new(parent, &request->object, source->class, parent->gpu, source->memory);
}

u32 sim_memory_borrow(u32 client, u32 handle, struct sim_memory **ret)
{
	struct taker taker = { .identity = sim_caller() };
	struct sim_object *object;
	u32 status;

	guard(mutex)(&rm_lock);
	status = sim_object_find(NULL, client, handle, &object);
	if (status)
		return status;
	if (!may_duplicate(object, &taker))
		return NV_ERR_INSUFFICIENT_PERMISSIONS;
	if (!object->memory)
		return NV_ERR_INVALID_OBJECT_HANDLE;
	kref_get(&object->memory->refs);
	*ret = object->memory;
	return NV_OK;
}
EXPORT_SYMBOL(sim_memory_borrow);
