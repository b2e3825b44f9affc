// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* EXPORT_TO_DMABUF_FD, for as many handles as one call takes. */
#include "buffer_file.h"
#include "sim.h"

static void buffer_file_release(struct dma_buf *buffer)
{
	for (struct sim_memory **memory = buffer->priv; *memory; memory++)
		sim_memory_put(*memory);
	kfree(buffer->priv);
}

u32 nv_dma_buf_export(struct sim_gpu *gpu, struct nv_dma_buf_export *request)
{
	struct sim_memory **held;
	u32 status = NV_OK;

	if (!request->count || request->count > ARRAY_SIZE(request->handles))
		return NV_ERR_INVALID_ARGUMENT;
	if (request->fd >= 0 || request->index)
		return NV_ERR_NOT_SUPPORTED;
	held = kcalloc(request->count + 1, sizeof(*held), GFP_KERNEL);
	if (!held)
		return NV_ERR_NO_MEMORY;

	for (u32 i = 0; i < request->count && !status; i++)
		status = sim_memory_borrow(request->client, request->handles[i], &held[i]);
	if (status) {
		buffer_file_release(&(struct dma_buf){ .priv = held });
		return status;
	}
	request->fd = buffer_file_new(held, request->total_size);
	return request->fd < 0 ? NV_ERR_NO_MEMORY : NV_OK;
}
