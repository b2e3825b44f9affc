#include "attest/nvidia/nvidia.h"

#include <openssl/err.h>
#include <string.h>

#include "attest/nvidia/firmware.h"

static json_t *hex_of(struct bytes bytes)
{
	return bytes.data ? bytes_encode(bytes.data, bytes.len, ENCODING_HEX) : NULL;
}

static void claim_text(struct appraisal *appraisal, const char *name, const char *text)
{
	if (*text)
		appraisal_claim(appraisal, name, json_string(text));
}

static void identity_claim(struct device *device)
{
	struct appraisal *appraisal = &device->appraisal;

	claim_text(appraisal, "architecture", device_kind_name(device->kind));
	claim_text(appraisal, "device_ca", x509_common_name(sk_X509_value(device->chain, 1)).text);
	appraisal_claim(appraisal, "device_ca_serial", json_sprintf("0x%s", device->serial.text));
	claim_text(appraisal, "driver", device->firmware[FIRMWARE_DRIVER].version);
	claim_text(appraisal, "vbios", device->firmware[FIRMWARE_VBIOS].version);
	claim_text(appraisal, "driver_rim_id", device->firmware[FIRMWARE_DRIVER].rim_id);
	claim_text(appraisal, "vbios_rim_id", device->firmware[FIRMWARE_VBIOS].rim_id);
	if (device->kind != DEVICE_SWITCH)
		claim_text(appraisal, "mode", device_mode_name(device->mode));
}

static void report_claim(struct device *device)
{
	const struct spdm_report *report = &device->report;
	struct appraisal *appraisal = &device->appraisal;
	json_t *measurements = json_array();
	size_t count = SPDM_BLOCKS_MAX;

	appraisal_claim(appraisal, "nonce", hex_of(report->nonce));
	if (report->fields[FIELD_FWID].data)
		appraisal_claim(appraisal, "fwid", hex_of(report->fields[FIELD_FWID]));
	appraisal_claim(appraisal, "file_length", json_integer(device->raw.len));
	appraisal_claim(appraisal, "measurement_blocks", json_integer(report->block_count));
	appraisal_claim(appraisal, "opaque",
			json_pack("{so* so* so*}", "11", hex_of(report->fields[FIELD_NVDEC0]), "21",
				  hex_of(report->fields[FIELD_PROTECTED_PCIE]), "36",
				  hex_of(report->fields[FIELD_MODE])));
	while (count && !report->measurements[count - 1].data)
		count--;
	for (size_t i = 0; i < count; i++)
		json_array_append_new(measurements, hex_of(report->measurements[i]) ?: json_null());
	appraisal_claim(appraisal, "measurements", measurements);
}

static void nonce_expect(struct device *device, struct bytes expected, const char *source)
{
	const struct bytes nonce = device->report.nonce;

	if (expected.data &&
	    (expected.len != nonce.len || memcmp(expected.data, nonce.data, nonce.len) != 0))
		appraisal_reject(&device->appraisal, "nvidia.nonce",
				 "the report answers %s, which is not %s",
				 x509_hex(nonce.data, nonce.len).text, source);
}

static void nonce_check(struct device *device, const struct evidence *evidence,
			const struct verify_context *context)
{
	const struct bytes file = device_file(device, evidence, "nonce.hex");
	cleanup_bytes struct bytes listed = {};

	nonce_expect(device, context->nonce, "the challenge");
	nonce_expect(device, verify_reference(context)->nonce, "the policy's nonce");
	if (file.data && (x509_unwrap(file, &listed) < 0 || listed.len != device->report.nonce.len))
		appraisal_reject(&device->appraisal, "nvidia.nonce",
				 "nonce.hex is not 32 bytes in hex");
	nonce_expect(device, listed, "the nonce in nonce.hex");
}

static void policy_check(struct device *device, const struct reference_nvidia *policy)
{
	struct appraisal *appraisal = &device->appraisal;

	appraisal_expect(appraisal, "nvidia.vbios", "nvidia.vbios", policy->vbios,
			 device->firmware[FIRMWARE_VBIOS].version);
	if (device->kind == DEVICE_SWITCH)
		return;
	appraisal_expect(appraisal, "nvidia.driver", "nvidia.drivers", policy->drivers,
			 device->firmware[FIRMWARE_DRIVER].version);
	appraisal_expect(appraisal, "nvidia.mode", "nvidia.modes", policy->modes,
			 device_mode_name(device->mode));
	appraisal_expect(appraisal, "nvidia.architecture", "nvidia.architectures",
			 policy->architectures, device_kind_name(device->kind));
}

static void earlier_compare(const struct devices *devices, struct device *device)
{
	const struct device *first = NULL;

	for (const struct device *other = devices->list; other < device; other++) {
		if (!other->appraisal.authentic)
			continue;
		first = first ?: other;
		if (strcmp(other->serial.text, device->serial.text) == 0) {
			appraisal_reject(&device->appraisal, "nvidia.duplicate",
					 "the device with the serial %s is also in \"%s\"",
					 device->serial.text, other->folder);
			break;
		}
	}
	if (first)
		nonce_expect(device, first->report.nonce, "the first device's nonce");
}

static void count_check(const struct devices *devices, bool switches, int expected,
			struct appraisal *appraisal)
{
	cleanup_json json_t *serials = json_object();

	for (const struct device *device = devices->list; device < devices->list + devices->count;
	     device++)
		if (device->appraisal.authentic && (device->kind == DEVICE_SWITCH) == switches)
			json_object_set_new(serials, device->serial.text, json_true());
	appraisal_claim(appraisal, switches ? "switches" : "gpus",
			json_integer(json_object_size(serials)));
	if (expected >= 0 && json_object_size(serials) != (size_t)expected)
		appraisal_reject(appraisal, "nvidia.count",
				 "distinct authentic %s: %zu, and the policy expects %d",
				 switches ? "switches" : "GPUs", json_object_size(serials),
				 expected);
}

static void devices_merge(const struct devices *devices, struct appraisal *appraisal)
{
	json_t *list = json_array();

	appraisal->authentic = true;
	for (size_t i = 0; i < devices->count; i++) {
		const struct device *device = &devices->list[i];

		appraisal_merge(appraisal, &device->appraisal,
				*device->folder ? device->folder : NULL);
		appraisal->authentic &= device->appraisal.authentic;
		json_array_append(list, device->appraisal.claims);
	}
	if (devices->count == 1)
		json_object_update(appraisal->claims, devices->list[0].appraisal.claims);
	appraisal_claim(appraisal, "devices", list);
}

void nvidia_verify(const struct evidence *evidence, const struct verify_context *context,
		   struct appraisal *appraisal)
{
	const struct reference_nvidia *policy = &verify_reference(context)->nvidia;
	cleanup_revocation struct revocation revocation = { .context = context,
							    .appraisal = appraisal };
	cleanup_rim_cache struct rim_cache rims = {};
	cleanup_devices struct devices devices = {};
	struct error error;

	appraisal_start(appraisal, context);
	if (devices_load(evidence, context, &devices, &error) < 0) {
		appraisal_reject(appraisal, "nvidia.report", "%s", error.text);
		return;
	}
	revocation_load(&revocation, evidence);
	for (struct device *device = devices.list; device < devices.list + devices.count;
	     device++) {
		claim_text(&device->appraisal, "name", device->folder);
		if (device->kind != DEVICE_UNKNOWN)
			identity_claim(device);
		if (device->report.nonce.data)
			report_claim(device);
		if (!device->appraisal.authentic || !device->report.nonce.data)
			continue;
		nonce_check(device, evidence, context);
		earlier_compare(&devices, device);
		policy_check(device, policy);
		/* The device makes its own leaf, so NVIDIA has no answer about that. */
		revocation_check(&revocation, device->chain, 1);
		firmware_appraise(device, evidence, &rims, &revocation);
	}
	devices_merge(&devices, appraisal);
	count_check(&devices, false, policy->gpus, appraisal);
	count_check(&devices, true, policy->switches, appraisal);
	if (policy->present && policy->gpus < 0 && policy->switches < 0 &&
	    !json_integer_value(json_object_get(appraisal->claims, "gpus")))
		appraisal_reject(appraisal, "nvidia.count",
				 "the policy is about GPUs, and there is no authentic one");
	if (appraisal->authentic)
		topology_check(&devices, context, appraisal);
	/* A broker's TLS would take what is left here for errors of its own. */
	ERR_clear_error();
}
