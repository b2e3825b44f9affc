#include "attest/nvidia/firmware.h"

#include <string.h>

#include "attest/collateral/store.h"

void rim_cache_done(struct rim_cache *cache)
{
	for (size_t i = 0; i < FIRMWARE_COUNT; i++) {
		bytes_free(&cache->parts[i].file);
		rim_done(&cache->parts[i].rim);
	}
}

static void entry_fill(struct rim_entry *entry, struct bytes file,
		       const struct verify_context *context)
{
	uint8_t *copy;

	if (entry->file.data && entry->file.len == file.len &&
	    memcmp(entry->file.data, file.data, file.len) == 0)
		return;
	bytes_free(&entry->file);
	rim_done(&entry->rim);
	rim_load(file, context, &entry->rim, &entry->error);
	if ((copy = malloc(file.len + 1)))
		entry->file = (struct bytes){ memcpy(copy, file.data, file.len), file.len };
}

/* The signed RIM of this firmware; or NULL, with a reason. */
static const struct rim *rim_find(struct device *device, const struct firmware *firmware,
				  const struct evidence *evidence,
				  const struct verify_context *context, struct rim_entry *entry)
{
	const struct collateral_name in_store = collateral_nvidia_rim(firmware->rim_id);
	struct appraisal *appraisal = &device->appraisal;
	cleanup_bytes struct bytes stored = {};
	struct error error;
	struct bytes file;
	char name[32];
	int r = 0;

	snprintf(name, sizeof(name), "%s.xml", firmware->name);
	file = device_rim(device, evidence, firmware);
	if (!file.data)
		r = collateral_get(context->store, in_store, &stored, &error);
	if (r == -ENOENT)
		appraisal_unappraised(appraisal, "nvidia.rim",
				      "there is no %s, and no collateral store has %s", name,
				      *firmware->rim_id ? firmware->rim_id : "it");
	else if (r < 0)
		appraisal_reject(appraisal, "nvidia.rim", "%s", error.text);
	if (r < 0)
		return NULL;

	entry_fill(entry, file.data ? file : stored, context);
	if (!entry->rim.chain)
		appraisal_reject(appraisal, "nvidia.rim", "%s: %s",
				 file.data ? name : in_store.path, entry->error.text);
	else if (!*firmware->version || strcasecmp(entry->rim.version, firmware->version) != 0)
		appraisal_reject(appraisal, "nvidia.rim_version",
				 "%s is for version \"%s\", and the device runs \"%s\"",
				 file.data ? name : in_store.path, entry->rim.version,
				 firmware->version);
	else
		return &entry->rim;
	return NULL;
}

static void rim_compare(struct device *device, const struct firmware *firmware,
			const struct rim *rim)
{
	cleanup_json json_t *mismatches = rim_mismatches(rim, device);
	cleanup_free char *list = json_dumps(mismatches, 0);

	if (!list)
		appraisal_reject(&device->appraisal, "nvidia.measurement", "out of memory");
	else if (json_array_size(mismatches))
		appraisal_reject(&device->appraisal, "nvidia.measurement",
				 "the device differs from %s at RIM index %.*s",
				 *firmware->rim_id ? firmware->rim_id : firmware->name,
				 (int)strlen(list) - 2, list + 1);

	appraisal_claim(&device->appraisal, firmware->name,
			json_pack("{ss ss ss sI sO}", "version", rim->version, "valid_from",
				  x509_date(rim->from).text, "valid_to", x509_date(rim->until).text,
				  "active", (json_int_t)rim->active, "mismatching_indexes",
				  mismatches));
}

void firmware_appraise(struct device *device, const struct evidence *evidence,
		       struct rim_cache *cache, struct revocation *revocation)
{
	const struct rim *rims[FIRMWARE_COUNT] = {};

	for (size_t i = 0; i < FIRMWARE_COUNT; i++) {
		const struct firmware *firmware = &device->firmware[i];

		if (firmware->name)
			rims[i] = rim_find(device, firmware, evidence, revocation->context,
					   &cache->parts[i]);
		if (!rims[i])
			continue;
		rim_compare(device, firmware, rims[i]);
		revocation_check(revocation, rims[i]->chain, 0);
	}
	for (size_t i = 0; rims[FIRMWARE_DRIVER] && rims[FIRMWARE_VBIOS] && i < SPDM_BLOCKS_MAX;
	     i++)
		if (rims[FIRMWARE_DRIVER]->allowed[i] && rims[FIRMWARE_VBIOS]->allowed[i])
			appraisal_reject(&device->appraisal, "nvidia.rim",
					 "index %zu is active in both RIMs", i);
}
