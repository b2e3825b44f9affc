/* What the parsers find in one image, within the bounds on its work and its result. */
#pragma once

#include "code/code.h"

/* A longer name is left out, and the listing marked as truncated. */
#define LISTING_NAME_MAX (1 << 16)

/* Starts zeroed. */
struct listing {
	json_t *architectures; /* objects, as sets that keep their order */
	json_t *kernels;
	uint64_t work;
	size_t result_size;
	bool truncated;
	bool opaque;
};

void listing_clear(struct listing *listing);

/* Counts bytes that are about to be expanded or parsed against CODE_WORK_MAX. */
int listing_charge(struct listing *listing, uint64_t bytes, struct error *error);

int listing_add_architecture(struct listing *listing, struct error *error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
int listing_add_kernel(struct listing *listing, const char *name, size_t len, struct error *error);

/* Adds the findings to the image's object. */
int listing_describe(struct listing *listing, json_t *image, struct error *error);
