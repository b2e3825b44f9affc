/* One GPU or switch: whether its report is authentic, and what the report says it is. */
#pragma once

#include "attest/nvidia/nvidia.h"
#include "attest/nvidia/spdm.h"
#include "attest/verify/x509.h"

enum device_kind {
	DEVICE_UNKNOWN,
	DEVICE_HOPPER,
	DEVICE_BLACKWELL,
	DEVICE_SWITCH,
};

enum device_mode {
	MODE_SINGLE_GPU,
	MODE_MULTI_GPU,
	MODE_PROTECTED_PCIE,
	MODE_UNKNOWN,
};

enum firmware_part {
	FIRMWARE_DRIVER,
	FIRMWARE_VBIOS,
	FIRMWARE_COUNT,
};

struct device {
	char folder[256]; /* empty for the top */
	struct appraisal appraisal;
	struct bytes raw;
	struct spdm_report report;

	/* The rest is complete only if the appraisal is authentic. */
	x509_list *chain; /* the leaf, the device's own CA, two of NVIDIA's, the root */
	enum device_kind kind;
	enum device_mode mode;
	struct x509_text serial; /* of the device's own CA */
	struct firmware {
		const char *name; /* "driver_rim" or "vbios_rim"; NULL if the device has none */
		char version[32];
		char rim_id[160]; /* empty if the report lacks a part of it */
	} firmware[FIRMWARE_COUNT];
};

/* Starts as all zeroes. */
struct devices {
	struct device *list;
	size_t count;
};

/* Finds the devices and authenticates each. Fails only if there are none, or too many. */
int devices_load(const struct evidence *evidence, const struct verify_context *context,
		 struct devices *ret, struct error *error);
void devices_done(struct devices *devices);
#define cleanup_devices CLEANUP(devices_done)

/* From the device's folder, or else from the top. */
struct bytes device_file(const struct device *device, const struct evidence *evidence,
			 const char *name);
struct bytes device_rim(const struct device *device, const struct evidence *evidence,
			const struct firmware *firmware);

const char *device_kind_name(enum device_kind kind);
const char *device_mode_name(enum device_mode mode);

/* The firmware's digest in a leaf's DICE extension. Points into it; NULL data if it has none. */
struct bytes fwid_of_certificate(const X509 *leaf);

/* Whether the GPUs and switches, all authentic, make one protected-PCIe board. */
void topology_check(const struct devices *devices, const struct verify_context *context,
		    struct appraisal *appraisal);
