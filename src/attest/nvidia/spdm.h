/* A device's report: an SPDM 1.1 GET_MEASUREMENTS request, and then the signed response. */
#pragma once

#include "attest/evidence/bytes.h"

#define SPDM_NONCE_SIZE 32
#define SPDM_BLOCKS_MAX 254

/* The types of NVIDIA's opaque fields. */
enum spdm_field {
	FIELD_DRIVER = 3,
	FIELD_VBIOS = 6,
	FIELD_NVDEC0 = 11,
	FIELD_CHIP_SKU = 15,
	FIELD_PROJECT = 17,
	FIELD_PROJECT_SKU = 18,
	FIELD_FWID = 20,
	FIELD_PROTECTED_PCIE = 21,
	FIELD_SWITCH_IDS = 22,
	FIELD_GPU_IDS = 26,
	FIELD_CHIP = 35,
	FIELD_MODE = 36,
	FIELD_COUNT,
};

/* Points into the input. What the report lacks has NULL data. */
struct spdm_report {
	struct bytes nonce; /* the caller's */
	struct bytes signed_part, signature;
	size_t block_count;
	struct bytes measurements[SPDM_BLOCKS_MAX]; /* as a RIM counts: block 1 is at 0 */
	struct bytes fields[FIELD_COUNT];
};

int spdm_parse(struct bytes input, struct spdm_report *ret, struct error *error);
