// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Clients, and the tree of objects under each. Handles are unique only within a client. */
#include <linux/cred.h>
#include <linux/sched.h>

#include "sim.h"

#define CLIENT_HANDLES XA_LIMIT(0xc1d00000, 0xc1dfffff)
#define OBJECT_HANDLES XA_LIMIT(0xcaf00000, 0xcaf7ffff)

DEFINE_MUTEX(rm_lock);
static DEFINE_XARRAY_ALLOC(clients);
static u32 next_client;

struct sim_identity sim_caller(void)
{
	return (struct sim_identity){ task_tgid_nr(current), current_euid() };
}

static const struct sim_file *owner_for(const struct sim_file *file)
{
	return file->control ? file->control->private_data : file;
}

static u32 insert(struct xarray *table, u32 *handle, void *entry, struct xa_limit range, u32 *next)
{
	int error;

	if (*handle)
		error = xa_insert(table, *handle, entry, GFP_KERNEL);
	else
		error = xa_alloc_cyclic(table, handle, entry, range, next, GFP_KERNEL);
	if (error == -EBUSY && *handle)
		return NV_ERR_INSERT_DUPLICATE_NAME;
	return error < 0 ? NV_ERR_INSUFFICIENT_RESOURCES : NV_OK;
}

u32 sim_client_new(const struct sim_file *file, u32 *handle)
{
	struct sim_client *client = kzalloc(sizeof(*client), GFP_KERNEL);
	u32 status;

	if (!client)
		return NV_ERR_NO_MEMORY;
	if (xa_load(&clients, *handle))
		*handle = 0;
	status = insert(&clients, handle, client, CLIENT_HANDLES, &next_client);
	if (status) {
		kfree(client);
		return status;
	}
	client->owner = owner_for(file);
	client->creator = sim_caller();
	xa_init_flags(&client->objects, XA_FLAGS_ALLOC);
	client->root.handle = *handle;
	client->root.class = sim_class_find(NV01_ROOT_CLIENT);
	client->root.client = client;
	INIT_LIST_HEAD(&client->root.children);
	atomic64_inc(&sim_stats.clients);
	return NV_OK;
}

u32 sim_object_find(const struct sim_file *file, u32 client_handle, u32 handle,
		    struct sim_object **ret)
{
	struct sim_client *client = xa_load(&clients, client_handle);

	lockdep_assert_held(&rm_lock);
	if (!client || (file && client->owner != owner_for(file)))
		return NV_ERR_INVALID_CLIENT;
	*ret = handle == client_handle ? &client->root : xa_load(&client->objects, handle);
	return *ret ? NV_OK : NV_ERR_OBJECT_NOT_FOUND;
}

u32 sim_object_new(struct sim_object *parent, u32 *handle, const struct sim_class *class,
		   struct sim_gpu *gpu, struct sim_memory *memory)
{
	struct sim_client *client = parent->client;
	struct sim_object *object;
	u32 status;

	if (*handle == client->root.handle)
		return NV_ERR_INVALID_OBJECT_HANDLE;
	object = kzalloc(sizeof(*object), GFP_KERNEL);
	if (!object)
		return NV_ERR_NO_MEMORY;
	status = insert(&client->objects, handle, object, OBJECT_HANDLES, &client->next_handle);
	if (status) {
		kfree(object);
		return status;
	}
	object->handle = *handle;
	object->class = class;
	object->client = client;
	object->parent = parent;
	object->gpu = gpu;
	object->memory = memory;
	if (memory)
		kref_get(&memory->refs);
	INIT_LIST_HEAD(&object->children);
	list_add(&object->sibling, &parent->children);
	atomic64_inc(&sim_stats.objects);
	return NV_OK;
}

static void free_leaf(struct sim_object *object)
{
	struct sim_client *client = object->client;

	kfree(object->shares);
	if (object == &client->root) {
		xa_erase(&clients, object->handle);
		xa_destroy(&client->objects);
		kfree(client);
		atomic64_dec(&sim_stats.clients);
		return;
	}
	sim_memory_put(object->memory);
	xa_erase(&client->objects, object->handle);
	list_del(&object->sibling);
	kfree(object);
	atomic64_dec(&sim_stats.objects);
}

/* Not recursive, because user space chooses the depth of the tree. */
void sim_object_free(struct sim_object *top)
{
	const struct sim_object *end = top->parent;

	for (struct sim_object *object = top, *next; object != end; object = next) {
		next = list_first_entry_or_null(&object->children, struct sim_object, sibling);
		if (!next) {
			next = object->parent;
			free_leaf(object);
		}
	}
}

void sim_clients_free(const struct sim_file *owner)
{
	struct sim_client *client;
	unsigned long handle;

	xa_for_each(&clients, handle, client)
		if (client->owner == owner)
			sim_object_free(&client->root);
}
