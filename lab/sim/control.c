// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* RM_CONTROL: enough to find the GPUs, read their memory use and share objects. */
#include "sim.h"

#define MAX_PARAMS_SIZE SZ_1M

struct build_version {
	char driver[256], branch[256], title[256];
	u32 changelists[2];
};

struct gpu_id_info {
	u32 gpu_id, flags, device, subdevice, sli, board, instance;
	s32 numa_node;
};

struct gpu_name {
	u32 flags;
	char text[128];
};

struct share_object {
	u32 object;
	struct nv_share_policy policy;
};

struct memory_info {
	u32 count;
	struct {
		u32 index, kib;
	} items[54];
};

enum {
	INFO_RAM_SIZE = 7,
	INFO_TOTAL_RAM_SIZE = 8,
	INFO_HEAP_SIZE = 9,
	INFO_HEAP_FREE = 0x16
};

static u32 do_nothing(struct sim_object *client, void *params)
{
	return NV_OK;
}

static u32 get_build_version(struct sim_object *client, void *params)
{
	struct build_version *version = memset(params, 0, sizeof(*version));

	strscpy(version->driver, NV_VERSION, sizeof(version->driver));
	return NV_OK;
}

static u32 get_gpu_ids(struct sim_object *client, void *params)
{
	u32 *ids = params;

	for (size_t i = 0; i < NV_MAX_GPUS; i++)
		ids[i] = i < SIM_GPUS ? sim_gpus[i].id : NV_NO_GPU_ID;
	return NV_OK;
}

/* The ids of probed GPUs are followed by those of excluded ones. */
static u32 get_probed_ids(struct sim_object *client, void *params)
{
	memset32((u32 *)params + NV_MAX_GPUS, NV_NO_GPU_ID, NV_MAX_GPUS);
	return get_gpu_ids(client, params);
}

static u32 get_id_info(struct sim_object *client, void *params)
{
	struct gpu_id_info *info = params;
	const struct sim_gpu *gpu = sim_gpu_by_id(info->gpu_id);

	if (!gpu)
		return NV_ERR_INVALID_ARGUMENT;
	*info = (struct gpu_id_info){
		.gpu_id = gpu->id,
		.device = sim_instance(gpu->minor),
		.board = gpu->id,
		.instance = sim_instance(gpu->minor),
		.numa_node = NUMA_NO_NODE,
	};
	return NV_OK;
}

static u32 set_inherited_policy(struct sim_object *client, void *params)
{
	return sim_share_apply(client, params);
}

static u32 share_object(struct sim_object *client, void *params)
{
	const struct share_object *request = params;
	struct sim_object *object;

	return sim_object_find(NULL, client->handle, request->object, &object)
		       ?: sim_share_apply(object, &request->policy);
}

static u32 get_subdevice_count(struct sim_object *device, void *params)
{
	*(u32 *)params = 1;
	return NV_OK;
}

static u32 get_name(struct sim_object *subdevice, void *params)
{
	struct gpu_name *name = params;

	strscpy_pad(name->text, SIM_GPU_NAME, sizeof(name->text));
	return NV_OK;
}

static u32 get_memory_info(struct sim_object *subdevice, void *params)
{
	struct memory_info *info = params;

	if (info->count > ARRAY_SIZE(info->items))
		return NV_ERR_INVALID_ARGUMENT;
	for (u32 i = 0; i < info->count; i++) {
		switch (info->items[i].index) {
		case INFO_RAM_SIZE:
		case INFO_TOTAL_RAM_SIZE:
		case INFO_HEAP_SIZE:
			info->items[i].kib = SIM_GPU_BYTES / SZ_1K;
			break;
		case INFO_HEAP_FREE:
			info->items[i].kib = sim_gpu_free_bytes(subdevice->gpu) / SZ_1K;
			break;
		default:
			info->items[i].kib = 0;
		}
	}
	return NV_OK;
}

static const struct control {
	u32 id, params_size;
	enum sim_kind target;
	u32 (*handle)(struct sim_object *target, void *params);
} controls[] = {
	{ 0x00000000, 0, SIM_CLIENT, do_nothing },
	{ 0x0000013e, sizeof(struct build_version), SIM_CLIENT, get_build_version },
	{ 0x00000201, sizeof(u32[NV_MAX_GPUS]), SIM_CLIENT, get_gpu_ids },
	{ 0x00000205, sizeof(struct gpu_id_info), SIM_CLIENT, get_id_info },
	{ 0x00000214, sizeof(u32[2][NV_MAX_GPUS]), SIM_CLIENT, get_probed_ids },
	{ 0x00000d04, sizeof(struct nv_share_policy), SIM_CLIENT, set_inherited_policy },
	{ 0x00000d06, sizeof(struct share_object), SIM_CLIENT, share_object },
	{ 0x00003d05, sizeof(struct nv_export_one), SIM_CLIENT, sim_export_one },
	{ 0x00003d06, sizeof(struct nv_import_one), SIM_CLIENT, sim_import_one },
	{ 0x00003d0b, sizeof(struct nv_export_many), SIM_CLIENT, sim_export_many },
	{ 0x00003d0c, sizeof(struct nv_import_many), SIM_CLIENT, sim_import_many },
	{ 0x00800280, sizeof(u32), SIM_DEVICE, get_subdevice_count },
	{ 0x20800110, sizeof(struct gpu_name), SIM_SUBDEVICE, get_name },
	{ 0x20801303, sizeof(struct memory_info), SIM_SUBDEVICE, get_memory_info },
};

static u32 dispatch(struct sim_file *file, const struct nv_control *request, void *params)
{
	struct sim_object *target;
	u32 status;

	guard(mutex)(&rm_lock);
	status = sim_object_find(file, request->client, request->object, &target);
	if (status)
		return status;
	for (size_t i = 0; i < ARRAY_SIZE(controls); i++) {
		const struct control *control = &controls[i];

		if (control->id != request->id || control->target != target->class->kind)
			continue;
		if (control->params_size != request->params_size)
			return NV_ERR_INVALID_ARGUMENT;
		return control->handle(target, params);
	}
	return NV_ERR_NOT_SUPPORTED;
}

u32 sim_control(struct sim_file *file, const struct nv_control *request)
{
	void __user *user_params = u64_to_user_ptr(request->params);
	u32 size = request->params_size, status;
	void *params;

	WRITE_ONCE(sim_stats.last_control, request->id);
	if (!size != !user_params || size > MAX_PARAMS_SIZE)
		return NV_ERR_INVALID_ARGUMENT;
	if (!size)
		return dispatch(file, request, NULL);

	params = kvmalloc(size, GFP_KERNEL);
	if (!params)
		return NV_ERR_NO_MEMORY;
	status = os_memcpy_from_user(params, user_params, size);
	if (!status)
		status = dispatch(file, request, params);
	if (!status)
		status = os_memcpy_to_user(user_params, params, size);
	kvfree(params);
	return status;
}
