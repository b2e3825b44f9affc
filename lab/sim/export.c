// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Memory that travels in a file of the control node. Whoever holds the file may import it. */
#include "sim.h"

static struct xarray *exports_of(struct file *file)
{
	struct sim_file *state = file ? file->private_data : NULL;

	return state && !state->gpu ? &state->exports : NULL;
}

static u32 export(struct sim_object *client, int fd, const u32 *handles, u32 count, u32 index)
{
	struct file *file __free(fput) = sim_fget(fd);
	struct xarray *exports = exports_of(file);

	if (!exports)
		return NV_ERR_INVALID_PARAMETER;
	/* All or nothing. */
	for (u32 i = 0; i < count; i++) {
		struct sim_object *object;

		if (handles[i] &&
		    (sim_object_find(NULL, client->handle, handles[i], &object) || !object->memory))
			return NV_ERR_INVALID_OBJECT_HANDLE;
	}

	for (u32 i = 0; i < count; i++) {
		struct sim_object *object = xa_load(&client->client->objects, handles[i]);
		struct sim_memory *old;

		/* A zero handle empties its slot. */
		if (!handles[i]) {
			sim_memory_put(xa_erase(exports, index + i));
			continue;
		}
		old = xa_store(exports, index + i, object->memory, GFP_KERNEL);
		if (xa_is_err(old))
			return NV_ERR_NO_MEMORY;
		kref_get(&object->memory->refs);
		sim_memory_put(old);
	}
	return NV_OK;
}

static u32 import(struct sim_object *client, int fd, u32 parent_handle, u32 *handles, u32 count,
		  u32 index)
{
	struct file *file __free(fput) = sim_fget(fd);
	struct xarray *exports = exports_of(file);
	struct sim_object *parent;
	u32 status;

	if (!exports)
		return NV_ERR_INVALID_PARAMETER;
	status = sim_object_find(NULL, client->handle, parent_handle, &parent);
	if (!status && parent->class->kind != SIM_DEVICE && parent->class->kind != SIM_SUBDEVICE)
		return NV_ERR_INVALID_OBJECT_PARENT;
	for (u32 i = 0; i < count && !status; i++) {
		struct sim_memory *memory = xa_load(exports, index + i);

		if (!memory)
			continue;
		status = sim_object_new(parent, &handles[i], memory->class, parent->gpu, memory);
		while (status && i--)
			if (xa_load(exports, index + i))
				sim_object_free(xa_load(&client->client->objects, handles[i]));
	}
	return status;
}

u32 sim_export_one(struct sim_object *client, void *params)
{
	const struct nv_export_one *request = params;

	return export(client, request->fd, &request->object, 1, 0);
}

u32 sim_export_many(struct sim_object *client, void *params)
{
	const struct nv_export_many *request = params;

	if (request->count > ARRAY_SIZE(request->objects))
		return NV_ERR_INVALID_ARGUMENT;
	return export(client, request->fd, request->objects, request->count, request->index);
}

u32 sim_import_one(struct sim_object *client, void *params)
{
	struct nv_import_one *request = params;
	struct file *file __free(fput) = sim_fget(request->fd);

	if (!exports_of(file) || !xa_load(exports_of(file), 0))
		return NV_ERR_INVALID_PARAMETER;
	return import(client, request->fd, request->parent, &request->object, 1, 0);
}

u32 sim_import_many(struct sim_object *client, void *params)
{
	struct nv_import_many *request = params;

	if (request->count > ARRAY_SIZE(request->objects))
		return NV_ERR_INVALID_ARGUMENT;
	return import(client, request->fd, request->parent, request->objects, request->count,
		      request->index);
}

void sim_exports_free(struct sim_file *file)
{
	struct sim_memory *memory;
	unsigned long index;

	xa_for_each(&file->exports, index, memory)
		sim_memory_put(memory);
	xa_destroy(&file->exports);
}
