/* The formats of GPU code, a file each. */
#pragma once

#include "code/listing.h"
#include "code/source.h"

#define FORMAT_HEAD_SIZE 256

struct format {
	const char *name;
	/* From the first FORMAT_HEAD_SIZE bytes, or as many as there are. */
	bool (*matches)(const uint8_t *head, size_t len);
	/* Finds the image's length, which nobody passes. The caller bounds it. */
	int (*measure)(const struct source *source, uint64_t *ret, struct error *error);
	/* The image is in memory, and may have changed since it was measured. */
	int (*parse)(const struct source *image, struct listing *listing, struct error *error);
};

extern const struct format format_amdgpu, format_bundle, format_cubin, format_fatbin, format_ptx;

/* For a container that states the architecture itself: only the kernels. */
int amdgpu_list_kernels(const struct source *image, struct listing *listing, struct error *error);
int cubin_list_kernels(const struct source *image, struct listing *listing, struct error *error);
int ptx_list_kernels(const struct source *image, struct listing *listing, struct error *error);

/* code_read_image(), for any source. */
int image_read(const struct source *source, json_t **ret, struct error *error);
