/* Evidence of NVIDIA's Hopper and Blackwell GPUs and of NVSwitch. */
#pragma once

#include "attest/evidence/evidence.h"

#define NVIDIA_DEVICES_MAX 64

struct appraisal;
struct verify_context;

/*
 * The evidence is one device's files, or a subfolder for each device. RIMs and OCSP answers may
 * lie in a device's folder, above it or in the store. Evidence with no device is rejected.
 *
 * Claims: "gpus" and "switches" (numbers) and "devices" (an array). A lone device's claims are
 * also at the top.
 */
void nvidia_verify(const struct evidence *evidence, const struct verify_context *context,
		   struct appraisal *appraisal);
