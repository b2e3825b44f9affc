// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* RM_ALLOC, RM_ALLOC_OBJECT and RM_FREE. */
#include "sim.h"

#define DOORBELL_BYTES SZ_64K

static u32 alloc_client(struct sim_file *file, struct nv_new_object *new, u32 *params)
{
	u32 status;

	/* A caller may wish for a handle, in either field. */
	new->object = new->client ?: new->object;
	status = sim_client_new(file, &new->object);
	if (!status && params)
		*params = new->object;
	return status;
}

static u32 alloc_device(struct sim_object *parent, u32 *handle, const struct sim_class *class,
			const u32 *instance)
{
	u32 index = instance ? *instance : 0;

	if (parent->class->kind != SIM_CLIENT)
		return NV_ERR_INVALID_OBJECT_PARENT;
	if (index >= SIM_GPUS)
		return NV_ERR_INVALID_CLASS;
	index = sim_instance(index);
	/* This is what makes the open of /dev/nvidiaN the gate to a GPU. */
	if (!sim_caller_has_open(&sim_gpus[index]))
		return NV_ERR_INSUFFICIENT_PERMISSIONS;
	return sim_object_new(parent, handle, class, &sim_gpus[index], NULL);
}

static u32 alloc_memory(struct sim_object *parent, u32 *handle, const struct sim_class *class,
			struct nv_memory_params *params)
{
	u32 status;

	if (!params)
		return NV_ERR_INVALID_ARGUMENT;
	status = sim_memory_alloc(parent, handle, class, &params->size);
	if (!status)
		params->limit = params->size - 1;
	return status;
}

static u32 alloc(struct sim_file *file, struct nv_new_object *new, const struct sim_class *class,
		 void *params)
{
	u64 doorbell_size = DOORBELL_BYTES;
	struct sim_object *parent;
	u32 status;

	guard(mutex)(&rm_lock);
	if (class->kind == SIM_CLIENT)
		return alloc_client(file, new, params);
	status = sim_object_find(file, new->client, new->parent ?: new->client, &parent);
	if (status)
		return status;

	switch (class->kind) {
	case SIM_DEVICE:
		return alloc_device(parent, &new->object, class, params);
	case SIM_SUBDEVICE:
		if (parent->class->kind != SIM_DEVICE)
			return NV_ERR_INVALID_OBJECT_PARENT;
		break;
	case SIM_DOORBELL:
		return sim_memory_alloc(parent, &new->object, class, &doorbell_size);
	case SIM_VIDEO_MEMORY:
	case SIM_HOST_MEMORY:
	case SIM_ADDRESS_RANGE:
		return alloc_memory(parent, &new->object, class, params);
	case SIM_USER_PAGES:
		/* Only RM_ALLOC_MEMORY and VID_HEAP_CONTROL take the caller's pages. */
		return NV_ERR_NOT_SUPPORTED;
	default:
		break;
	}
	return sim_object_new(parent, &new->object, class, parent->gpu, NULL);
}

/* The length of the parameters comes from the class; the size in the request is ignored. */
u32 sim_alloc(struct sim_file *file, struct nv_new_object *new, u64 params_address)
{
	const struct sim_class *class = sim_class_find(new->class);
	void __user *user_params = u64_to_user_ptr(params_address);
	void *params __free(kfree) = NULL;
	u32 status;

	/* Anyone who looks at the GPUs makes these two, the guard included. */
	if (!class || (class->kind != SIM_CLIENT && class->kind != SIM_DEVICE))
		WRITE_ONCE(sim_stats.last_class, new->class);
	if (!class)
		return NV_ERR_INVALID_CLASS;
	new->class = class->id;
	if (class->admin && !capable(CAP_SYS_ADMIN))
		return NV_ERR_INSUFFICIENT_PERMISSIONS;

	if (user_params && class->params_size) {
		params = kmalloc(class->params_size, GFP_KERNEL);
		if (!params)
			return NV_ERR_NO_MEMORY;
		status = os_memcpy_from_user(params, user_params, class->params_size);
		if (status)
			return status;
	}
	status = alloc(file, new, class, params);
	if (!status && params)
		status = os_memcpy_to_user(user_params, params, class->params_size);
	return status;
}

u32 sim_free(struct sim_file *file, u32 client, u32 handle)
{
	struct sim_object *object;
	u32 status;

	guard(mutex)(&rm_lock);
	status = sim_object_find(file, client, handle, &object);
	if (!status)
		sim_object_free(object);
	/* The real driver also reports success for a handle that names nothing. */
	return status == NV_ERR_OBJECT_NOT_FOUND ? NV_OK : status;
}
