/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* A real dma-buf that only holds a reference: no device can attach to it. */
#pragma once

#include <linux/dma-buf.h>
#include <linux/module.h>

static struct sg_table *buffer_file_map(struct dma_buf_attachment *attachment,
					enum dma_data_direction direction)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static void buffer_file_unmap(struct dma_buf_attachment *attachment, struct sg_table *table,
			      enum dma_data_direction direction)
{
}

/* The including file defines it. */
static void buffer_file_release(struct dma_buf *buffer);

static const struct dma_buf_ops buffer_file_operations = {
	.map_dma_buf = buffer_file_map,
	.unmap_dma_buf = buffer_file_unmap,
	.release = buffer_file_release,
};

/* Returns a descriptor. The content is released on failure too. */
static int buffer_file_new(void *content, size_t size)
{
	DEFINE_DMA_BUF_EXPORT_INFO(info);
	struct dma_buf *buffer;
	int fd;

	info.ops = &buffer_file_operations;
	info.size = size;
	info.flags = O_RDWR;
	info.priv = content;
	buffer = dma_buf_export(&info);
	if (IS_ERR(buffer)) {
		buffer_file_release(&(struct dma_buf){ .priv = content });
		return PTR_ERR(buffer);
	}
	fd = dma_buf_fd(buffer, O_CLOEXEC);
	if (fd < 0)
		dma_buf_put(buffer);
	return fd;
}

MODULE_IMPORT_NS(DMA_BUF);
