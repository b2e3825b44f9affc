/*
 * In protected-PCIe mode NVLink carries plaintext, so every switch and every GPU that a device is
 * linked to must be attested too. Each side signs a list of the other's 8-byte ids.
 */
#include <byteswap.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "attest/nvidia/device.h"

#define ID_SIZE 8
#define GPU_IDS_SIZE 64 /* the ports' numbers follow */

struct ids {
	uint64_t list[NVIDIA_DEVICES_MAX];
	size_t count;
	bool overflow;
};

static bool ids_have(const struct ids *ids, uint64_t id)
{
	for (size_t i = 0; i < ids->count; i++)
		if (ids->list[i] == id)
			return true;
	return false;
}

static void ids_add(struct ids *ids, uint64_t id)
{
	if (id == 0 || id == UINT64_MAX ||
	    ids_have(ids, id)) /* the first two: a link that is off */
		return;
	if (ids->count < ARRAY_SIZE(ids->list))
		ids->list[ids->count++] = id;
	else
		ids->overflow = true;
}

/* A device's own id ends the serial number of its CA. */
static uint64_t own_id(const struct device *device)
{
	const ASN1_INTEGER *serial = X509_get0_serialNumber(sk_X509_value(device->chain, 1));

	if (serial->length < ID_SIZE)
		return 0;
	return bswap_64(bytes_le(serial->data + serial->length - ID_SIZE, ID_SIZE));
}

/* A GPU writes ids with the low byte first, and a switch with the high byte. */
static struct ids peers_of(const struct device *device)
{
	const bool is_switch = device->kind == DEVICE_SWITCH;
	const struct bytes field =
		device->report.fields[is_switch ? FIELD_GPU_IDS : FIELD_SWITCH_IDS];
	const size_t len = is_switch ? MIN(field.len, GPU_IDS_SIZE) : field.len;
	struct ids ids = {};

	for (size_t at = 0; at + ID_SIZE <= len; at += ID_SIZE) {
		const uint64_t id = bytes_le(field.data + at, ID_SIZE);

		ids_add(&ids, is_switch ? bswap_64(id) : id);
	}
	return ids;
}

static bool links_check(const struct device *device, const struct ids *expected, const char *source,
			struct appraisal *appraisal)
{
	const char *peer = device->kind == DEVICE_SWITCH ? "GPU" : "switch";
	const struct ids peers = peers_of(device);

	if (!peers.count || peers.overflow)
		return appraisal_reject(appraisal, "nvidia.topology",
					"%s lists no %s, or more than the limit of %d",
					device->folder, peer, NVIDIA_DEVICES_MAX);
	for (size_t i = 0; i < peers.count; i++)
		if (!ids_have(expected, peers.list[i]))
			return appraisal_reject(appraisal, "nvidia.topology",
						"%s is linked to the %s %016" PRIx64
						", which %s lacks",
						device->folder, peer, peers.list[i], source);
	for (size_t i = 0; i < expected->count; i++)
		if (!ids_have(&peers, expected->list[i]))
			return appraisal_reject(appraisal, "nvidia.topology",
						"%s is not linked to the %s %016" PRIx64 " of %s",
						device->folder, peer, expected->list[i], source);
	return true;
}

/* NVML gives no evidence of switches, so a policy may do without it, but has to say so. */
static void switchless_check(const struct devices *devices, const struct verify_context *context,
			     struct appraisal *appraisal)
{
	const struct reference_nvidia *policy = &verify_reference(context)->nvidia;
	const struct ids switches = peers_of(&devices->list[0]);

	for (size_t i = 1; i < devices->count; i++)
		if (!links_check(&devices->list[i], &switches, "the first GPU's list", appraisal))
			return;
	if (policy->present && policy->switches < 0)
		appraisal_unappraised(appraisal, "nvidia.topology",
				      "protected PCIe, with no evidence of the switches; "
				      "\"switches: 0\" in the policy allows that");
	else
		appraisal_note(appraisal, "nvidia.topology",
			       "protected PCIe, with no evidence of the switches");
}

void topology_check(const struct devices *devices, const struct verify_context *context,
		    struct appraisal *appraisal)
{
	const struct device *unprotected = NULL;
	struct ids gpus = {}, switches = {};
	bool protected = false, switched = false;

	for (size_t i = 0; i < devices->count; i++) {
		const struct device *device = &devices->list[i];

		ids_add(device->kind == DEVICE_SWITCH ? &switches : &gpus, own_id(device));
		if (device->kind == DEVICE_SWITCH)
			switched = true;
		else if (device->mode == MODE_PROTECTED_PCIE)
		protected = true;
		else unprotected = device;
	}
	if (!protected)
		return;
	if (unprotected) {
		appraisal_reject(appraisal, "nvidia.topology",
				 "%s is not in protected-PCIe mode, and other GPUs are",
				 unprotected->folder);
		return;
	}
	if (!switched) {
		switchless_check(devices, context, appraisal);
		return;
	}
	for (size_t i = 0; i < devices->count; i++) {
		const struct device *device = &devices->list[i];

		if (!links_check(device, device->kind == DEVICE_SWITCH ? &gpus : &switches,
				 "the evidence", appraisal))
			return;
	}
	appraisal_claim(appraisal, "topology", json_string("consistent"));
}
