#include "attest/nvidia/device.h"

#include <ctype.h>
#include <string.h>

#define CHAIN_LENGTH 5
#define PROTECTED_PCIE_ON 0xaa

static const struct {
	const char *name, *prefix;
} kinds[] = {
	[DEVICE_UNKNOWN] = { "unknown", "" },
	[DEVICE_HOPPER] = { "hopper", "GH" },
	[DEVICE_BLACKWELL] = { "blackwell", "GB" },
	[DEVICE_SWITCH] = { "nvswitch", "LS" },
};

const char *device_kind_name(enum device_kind kind)
{
	return kinds[kind].name;
}

const char *device_mode_name(enum device_mode mode)
{
	static const char *const names[] = { "single-gpu", "multi-gpu", "protected-pcie",
					     "unknown" };

	return names[mode];
}

/* The device's report or certificates, under any usual ending. */
static struct bytes own_stem(const struct device *device, const struct evidence *evidence,
			     const char *stem)
{
	const struct evidence_file *file;
	char path[sizeof(device->folder) + 32];

	snprintf(path, sizeof(path), "%s%s%s", device->folder, *device->folder ? "/" : "", stem);
	file = evidence_find(evidence, path, &(size_t){ 0 });
	return file ? file->bytes : (struct bytes){};
}

static struct bytes own_file(const struct device *device, const struct evidence *evidence,
			     const char *name)
{
	char path[sizeof(device->folder) + 32];

	snprintf(path, sizeof(path), "%s%s%s", device->folder, *device->folder ? "/" : "", name);
	return evidence_get(evidence, path);
}

struct bytes device_file(const struct device *device, const struct evidence *evidence,
			 const char *name)
{
	const struct bytes own = own_file(device, evidence, name);

	return own.data ? own : evidence_get(evidence, name);
}

struct bytes device_rim(const struct device *device, const struct evidence *evidence,
			const struct firmware *firmware)
{
	char name[32];

	snprintf(name, sizeof(name), "%s.xml", firmware->name);
	return device_file(device, evidence, name);
}

struct word {
	char text[32];
};

/* Empty unless the field is a NUL-padded word that is safe in a path and in a URL. */
static struct word field_word(const struct device *device, enum spdm_field type)
{
	const struct bytes field = device->report.fields[type];
	struct word word = {};

	for (size_t i = 0; i < field.len && field.data[i]; i++) {
		if (i == sizeof(word.text) - 1 ||
		    (!isalnum(field.data[i]) && !strchr("._-", field.data[i])))
			return (struct word){};
		word.text[i] = (char)field.data[i];
	}
	return word;
}

static void vbios_describe(struct device *device)
{
	struct firmware *vbios = &device->firmware[FIRMWARE_VBIOS];
	const struct bytes field = device->report.fields[FIELD_VBIOS];
	const struct word project = field_word(device, FIELD_PROJECT),
			  project_sku = field_word(device, FIELD_PROJECT_SKU),
			  chip_sku = field_word(device, FIELD_CHIP_SKU);
	char id[sizeof(vbios->rim_id)] = "", *to = vbios->rim_id;

	vbios->name = "vbios_rim";
	if (device->kind == DEVICE_SWITCH) {
		snprintf(vbios->version, sizeof(vbios->version), "%s",
			 field_word(device, FIELD_VBIOS).text);
		snprintf(id, sizeof(id), "NV_SWITCH_BIOS_5612_0002_890_%s", vbios->version);
	} else if (field.len >= 5) {
		snprintf(vbios->version, sizeof(vbios->version), "%02X.%02X.%02X.%02X.%02X",
			 field.data[3], field.data[2], field.data[1], field.data[0], field.data[4]);
		if (*project.text && *project_sku.text && *chip_sku.text)
			snprintf(id, sizeof(id), "NV_GPU_VBIOS_%s_%s_%s_%s", project.text,
				 project_sku.text, chip_sku.text, vbios->version);
	}
	for (const char *c = id; *c && *vbios->version; c++)
		if (*c != '.')
			*to++ = (char)toupper(*c);
}

static void driver_describe(struct device *device)
{
	struct firmware *driver = &device->firmware[FIRMWARE_DRIVER];
	const struct word version = field_word(device, FIELD_DRIVER),
			  chip = field_word(device, FIELD_CHIP);

	driver->name = "driver_rim";
	snprintf(driver->version, sizeof(driver->version), "%s", version.text);
	if (*version.text && device->kind == DEVICE_HOPPER)
		snprintf(driver->rim_id, sizeof(driver->rim_id), "NV_GPU_DRIVER_GH100_%s",
			 version.text);
	else if (*version.text)
		snprintf(driver->rim_id, sizeof(driver->rim_id), "NV_GPU_CC_DRIVER_%s_%s",
			 *chip.text ? chip.text : "GB100", version.text);
}

static enum device_mode mode_of(const struct device *device)
{
	const struct bytes mode = device->report.fields[FIELD_MODE];
	const struct bytes protected = device->report.fields[FIELD_PROTECTED_PCIE];

	if (protected.len == 1 && protected.data[0] == PROTECTED_PCIE_ON)
		return MODE_PROTECTED_PCIE;
	if (mode.len)
		return mode.len <= 8 && bytes_le(mode.data, mode.len) < MODE_UNKNOWN ? mode.data[0]
										     : MODE_UNKNOWN;
	/* Older drivers do not say, but Hopper has no third mode. */
	return device->kind == DEVICE_HOPPER ? MODE_SINGLE_GPU : MODE_UNKNOWN;
}

static bool report_read(struct device *device, const struct evidence *evidence)
{
	const struct bytes file = own_stem(device, evidence, "report");
	struct appraisal *appraisal = &device->appraisal;
	struct error error;

	if (!file.data)
		return appraisal_reject(appraisal, "nvidia.report", "report.bin is missing");
	if (x509_unwrap(file, &device->raw) < 0)
		return appraisal_reject(appraisal, "nvidia.report", "cannot decode report.bin");
	if (spdm_parse(device->raw, &device->report, &error) < 0) {
		device->report = (struct spdm_report){};
		return appraisal_reject(appraisal, "nvidia.report", "report.bin: %s", error.text);
	}
	return true;
}

static bool chain_read(struct device *device, const struct evidence *evidence,
		       const struct verify_context *context)
{
	const struct bytes file = own_stem(device, evidence, "certs");
	struct appraisal *appraisal = &device->appraisal;
	cleanup_x509_list x509_list *pool = NULL;
	struct x509_text name;
	struct error error;

	if (!file.data)
		return appraisal_reject(appraisal, "nvidia.chain", "certs.pem is missing");
	if (x509_list_read(file, &pool, &error) < 0 ||
	    x509_chain_verify(x509_list_leaf(pool), pool, ROOT_NVIDIA_DEVICE, context,
			      &device->chain, &error) < 0)
		return appraisal_reject(appraisal, "nvidia.chain", "certs.pem: %s", error.text);
	/*
	 * A shorter chain ends at a key that is no device's, such as an OCSP responder's. In a
	 * longer one the device could name itself.
	 */
	if (sk_X509_num(device->chain) != CHAIN_LENGTH)
		return appraisal_reject(appraisal, "nvidia.chain",
					"the chain has %d certificates, and a device's has %d",
					sk_X509_num(device->chain), CHAIN_LENGTH);

	/* Not from higher up: a switch descends from "GH100 Identity" too. */
	name = x509_common_name(sk_X509_value(device->chain, 1));
	device->serial = x509_serial(sk_X509_value(device->chain, 1));
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (strncmp(name.text, kinds[i].prefix, strlen(kinds[i].prefix)) == 0)
			device->kind = i;
	return device->kind != DEVICE_UNKNOWN ||
	       appraisal_reject(appraisal, "nvidia.chain",
				"\"%s\" is not a Hopper, a Blackwell or an NVSwitch", name.text);
}

static bool signature_check(struct device *device)
{
	const X509 *leaf = sk_X509_value(device->chain, 0);

	return x509_ecdsa_verify(X509_get0_pubkey(leaf), EVP_sha384(), device->report.signed_part,
				 device->report.signature) ||
	       appraisal_reject(&device->appraisal, "nvidia.signature",
				"the report is not signed by the key of \"%s\"",
				x509_common_name(leaf).text);
}

static bool fwid_check(struct device *device)
{
	const struct bytes reported = device->report.fields[FIELD_FWID];
	const struct bytes certified = fwid_of_certificate(sk_X509_value(device->chain, 0));

	if (!reported.data) {
		if (device->kind != DEVICE_SWITCH)
			appraisal_note(&device->appraisal, "nvidia.fwid", "the report has no FWID");
		return true;
	}
	if (!certified.data)
		return appraisal_reject(&device->appraisal, "nvidia.fwid",
					"the report has an FWID, and the certificate has none");
	return (reported.len == certified.len &&
		memcmp(reported.data, certified.data, reported.len) == 0) ||
	       appraisal_reject(&device->appraisal, "nvidia.fwid",
				"the report's FWID is not the certificate's");
}

static void device_load(struct device *device, const struct evidence *evidence,
			const struct verify_context *context)
{
	appraisal_start(&device->appraisal, context);
	if (!report_read(device, evidence) || !chain_read(device, evidence, context))
		return;
	vbios_describe(device);
	if (device->kind != DEVICE_SWITCH)
		driver_describe(device);
	device->mode = mode_of(device);
	device->appraisal.authentic = signature_check(device) && fwid_check(device);
}

/* Either file makes a folder a device's, so that one which lost the other is not passed over. */
static int folder_add(struct devices *devices, const char *file, struct error *error)
{
	const char *slash = strchr(file, '/'), *base = slash ? slash + 1 : file;
	char folder[sizeof(devices->list->folder)];

	if (!evidence_has_stem(base, "report") && !evidence_has_stem(base, "certs"))
		return 0;
	snprintf(folder, sizeof(folder), "%.*s", slash ? (int)(slash - file) : 0, file);
	for (size_t i = 0; i < devices->count; i++)
		if (strcmp(devices->list[i].folder, folder) == 0)
			return 0;
	if (devices->count == NVIDIA_DEVICES_MAX)
		return error_set(error, -E2BIG,
				 "the evidence has more than the limit of %d devices",
				 NVIDIA_DEVICES_MAX);
	memcpy(devices->list[devices->count++].folder, folder, sizeof(folder));
	return 0;
}

int devices_load(const struct evidence *evidence, const struct verify_context *context,
		 struct devices *ret, struct error *error)
{
	cleanup_devices struct devices devices = { .list = calloc(NVIDIA_DEVICES_MAX,
								  sizeof(struct device)) };
	int r;

	if (!devices.list)
		return error_set(error, -ENOMEM, "%m");
	for (size_t i = 0; i < evidence->count; i++)
		if ((r = folder_add(&devices, evidence->files[i].name, error)) < 0)
			return r;
	if (!devices.count)
		return error_set(error, -ENOENT,
				 "there is no report.bin, in the folder or in a subfolder");
	for (size_t i = 0; i < devices.count; i++)
		device_load(&devices.list[i], evidence, context);
	*ret = devices;
	devices = (struct devices){};
	return 0;
}

void devices_done(struct devices *devices)
{
	for (size_t i = 0; i < devices->count; i++) {
		appraisal_done(&devices->list[i].appraisal);
		bytes_free(&devices->list[i].raw);
		x509_list_freep(&devices->list[i].chain);
	}
	free(devices->list);
	*devices = (struct devices){};
}
