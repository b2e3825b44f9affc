/* Comparing an authentic device's measurements with its RIMs. */
#pragma once

#include "attest/nvidia/revocation.h"
#include "attest/nvidia/rim.h"

/* The RIM that each part used last, since a machine's devices mostly run the same firmware. */
struct rim_cache {
	struct rim_entry {
		struct bytes file;
		struct rim rim;
		struct error error; /* why the RIM has no chain */
	} parts[FIRMWARE_COUNT];
};

void rim_cache_done(struct rim_cache *cache);
#define cleanup_rim_cache CLEANUP(rim_cache_done)

/* Writes to the device's appraisal, and has each RIM's chain checked for revocation. */
void firmware_appraise(struct device *device, const struct evidence *evidence,
		       struct rim_cache *cache, struct revocation *revocation);
