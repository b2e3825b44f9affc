// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The resource manager's escapes. A well-formed call succeeds, with its outcome in `status`. */
#include "sim.h"

enum node {
	ANY_NODE,
	CTL_NODE,
	GPU_NODE
};

struct escape {
	u32 number, size;
	enum node node;
	u32 status_offset;
	u32 (*handle)(struct sim_file *file, void *data);
};

static u32 alloc_memory(struct sim_file *file, void *data)
{
	return sim_alloc_memory(file, data);
}

static u32 alloc_object(struct sim_file *file, void *data)
{
	return sim_alloc(file, data, 0);
}

/* NVOS21 and NVOS64 agree up to the parameter pointer. */
static u32 alloc(struct sim_file *file, void *data)
{
	struct nv_alloc *request = data;

	return sim_alloc(file, &request->new, request->params);
}

static u32 free_object(struct sim_file *file, void *data)
{
	const struct nv_free *request = data;

	return sim_free(file, request->client, request->object);
}

static u32 control(struct sim_file *file, void *data)
{
	return sim_control(file, data);
}

static u32 dup(struct sim_file *file, void *data)
{
	return sim_dup(file, data);
}

static u32 share(struct sim_file *file, void *data)
{
	return sim_share(file, data);
}

static u32 heap(struct sim_file *file, void *data)
{
	return sim_heap(file, data);
}

static u32 map(struct sim_file *file, void *data)
{
	return sim_map(file, data);
}

/* For calls with no effect here that begin with a client handle: only that is checked. */
static u32 check_client(struct sim_file *file, void *data)
{
	const u32 *client = data;
	struct sim_object *root;

	guard(mutex)(&rm_lock);
	return sim_object_find(file, *client, *client, &root);
}

static u32 succeed(struct sim_file *file, void *data)
{
	return NV_OK;
}

static u32 unsupported(struct sim_file *file, void *data)
{
	return NV_ERR_NOT_SUPPORTED;
}

#define LAYOUT(type, node) sizeof(struct type), node, offsetof(struct type, status)

static const struct escape escapes[] = {
	{ NV_ESC_RM_ALLOC_MEMORY, LAYOUT(nv_alloc_memory, GPU_NODE), alloc_memory },
	{ NV_ESC_RM_ALLOC_OBJECT, LAYOUT(nv_alloc_object, CTL_NODE), alloc_object },
	{ NV_ESC_RM_FREE, LAYOUT(nv_free, CTL_NODE), free_object },
	{ NV_ESC_RM_CONTROL, LAYOUT(nv_control, CTL_NODE), control },
	{ NV_ESC_RM_ALLOC, LAYOUT(nv_alloc, CTL_NODE), alloc },
	{ NV_ESC_RM_ALLOC, LAYOUT(nv_alloc_with_rights, CTL_NODE), alloc },
	{ NV_ESC_RM_DUP_OBJECT, LAYOUT(nv_dup, CTL_NODE), dup },
	{ NV_ESC_RM_SHARE, LAYOUT(nv_share, CTL_NODE), share },
	{ NV_ESC_RM_VID_HEAP_CONTROL, LAYOUT(nv_heap, CTL_NODE), heap },
	{ NV_ESC_RM_MAP_MEMORY, LAYOUT(nv_map, CTL_NODE), map },
	{ NV_ESC_RM_IDLE_CHANNELS, 56, CTL_NODE, 48, check_client },
	{ NV_ESC_RM_UNMAP_MEMORY, 32, CTL_NODE, 24, check_client },
	{ NV_ESC_RM_MAP_MEMORY_DMA, 56, CTL_NODE, 48, check_client },
	{ NV_ESC_RM_UNMAP_MEMORY_DMA, 40, CTL_NODE, 32, check_client },
	{ NV_ESC_RM_UPDATE_DEVICE_MAPPING_INFO, 40, CTL_NODE, 32, check_client },
	{ NV_ESC_ALLOC_OS_EVENT, 16, ANY_NODE, 12, succeed },
	{ NV_ESC_FREE_OS_EVENT, 16, ANY_NODE, 12, succeed },
	{ NV_ESC_STATUS_CODE, 12, CTL_NODE, 8, succeed },
	{ NV_ESC_RM_I2C_ACCESS, 32, GPU_NODE, 24, unsupported },
	{ NV_ESC_RM_ACCESS_REGISTRY, 72, CTL_NODE, 64, unsupported },
	{ NV_ESC_RM_GET_EVENT_DATA, 16, ANY_NODE, 12, unsupported },
	{ NV_ESC_RM_ALLOC_CONTEXT_DMA2, 56, CTL_NODE, 48, unsupported },
	{ NV_ESC_RM_BIND_CONTEXT_DMA, 16, CTL_NODE, 12, unsupported },
	{ NV_ESC_RM_NVLOG_CTRL, 15412, CTL_NODE, 4, unsupported },
};

static bool node_fits(const struct escape *escape, const struct sim_gpu *gpu, const void *data)
{
	if (escape->number == NV_ESC_RM_ALLOC) {
		const struct nv_new_object *new = data;
		const struct sim_class *class = sim_class_find(new->class);

		if (class && class->kind == SIM_EVENT)
			return true;
	}
	return escape->node == ANY_NODE || escape->node == (gpu ? GPU_NODE : CTL_NODE);
}

static u32 register_fd(struct sim_file *file, const s32 *fd)
{
	struct file *control __free(fput) = sim_fget(*fd);

	if (!control)
		return NV_ERR_INVALID_ARGUMENT;

	const struct sim_file *target = control->private_data;

	guard(mutex)(&rm_lock);
	/* No chains, and so no cycle of file references. */
	if (file->control || target->control || target->gpu || target == file)
		return NV_ERR_INVALID_ARGUMENT;
	file->control = no_free_ptr(control);
	return NV_OK;
}

u32 rm_ioctl(void *stack, struct sim_gpu *gpu, struct sim_file *file, u32 number, void *data,
	     u32 size)
{
	if (number == NV_ESC_REGISTER_FD && size == sizeof(s32))
		return register_fd(file, data);

	for (size_t i = 0; i < ARRAY_SIZE(escapes); i++) {
		const struct escape *escape = &escapes[i];

		if (escape->number == number && escape->size == size &&
		    node_fits(escape, gpu, data)) {
			*(u32 *)(data + escape->status_offset) = escape->handle(file, data);
			return NV_OK;
		}
	}
	return NV_ERR_INVALID_ARGUMENT;
}
