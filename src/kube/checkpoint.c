#include "kube/checkpoint.h"

#include <string.h>

#include "abi/gpu.h"

#define NUMBER_DIGITS_MAX 5

struct device {
	int gpu, gpu_instance, compute_instance;
};

/* Each moves past what it reads, and only if it is there. */
static bool skip(const char **text, const char *word)
{
	bool found = strncmp(*text, word, strlen(word)) == 0;

	*text += found ? strlen(word) : 0;
	return found;
}

static bool number_after(const char **text, const char *word, int *ret)
{
	const char *at = *text;
	size_t digits = skip(&at, word) ? strspn(at, "0123456789") : 0;

	if (!digits || digits > NUMBER_DIGITS_MAX)
		return false;
	*ret = (int)strtol(at, NULL, 10);
	*text = at + digits;
	return true;
}

static bool starts_with(const char *text, const char *word)
{
	return skip(&text, word);
}

static const char *field_find(const char *text, const char *key)
{
	const char *at = strstr(text, key);

	return at ? at + strlen(key) + strspn(at + strlen(key), " \t") : "";
}

/* Until a GPU is first opened, the driver shows question marks for its UUID. */
void device_names_add_nvidia(json_t *gpus, const char *information)
{
	const char *uuid = field_find(information, "GPU UUID:");
	const char *digits = field_find(information, "Device Minor:");
	size_t len = strcspn(uuid, " \t\r\n");
	int minor;

	if (starts_with(uuid, "GPU-") && !memchr(uuid, '?', len) &&
	    number_after(&digits, "", &minor) && minor < GPU_MINORS)
		json_object_setn_new(gpus, uuid, len, json_integer(minor));
}

void device_names_add_render(json_t *gpus, const char *path)
{
	const char *end = strstr(path, "/drm/renderD"), *at = end;
	const char *slash = end ? memrchr(path, '/', end - path) : NULL;
	int minor;

	if (slash && number_after(&at, "/drm/renderD", &minor) && minor >= DRM_MINOR_RENDER &&
	    minor < DRM_MINOR_RENDER + AMD_GPUS_MAX)
		json_object_setn_new(gpus, slash + 1, end - slash - 1,
				     json_integer(minor - DRM_MINOR_RENDER));
}

void device_names_add_cap(json_t *caps, const char *line)
{
	const size_t len = strcspn(line, " ");
	const char *at = line + len;
	int minor;

	if (starts_with(line, "gpu") && number_after(&at, " ", &minor) && minor &&
	    minor <= UINT16_MAX)
		json_object_setn_new(caps, line, len, json_integer(minor));
}

static bool name_find(const struct device_names *names, const char *name, size_t len,
		      struct device *ret)
{
	const json_t *gpu = json_object_getn(names->gpus, name, len);

	if (!gpu)
		return json_unpack(json_object_getn(names->migs, name, len), "[iii]", &ret->gpu,
				   &ret->gpu_instance, &ret->compute_instance) == 0;
	ret->gpu = (int)json_integer_value(gpu);
	return true;
}

static bool device_find(const struct device_names *names, const char *id, struct device *ret)
{
	const char *replica = strstr(id, "::"), *end = replica ?: id + strlen(id), *at = id;
	int share;

	*ret = (struct device){ 0, NO_INSTANCE, NO_INSTANCE };

	/* GKE's nvidiaN[/giN][/vgpuN]. Its partitions have one compute instance each. */
	if (number_after(&at, "nvidia", &ret->gpu)) {
		if (number_after(&at, "/gi", &ret->gpu_instance))
			ret->compute_instance = 0;
		number_after(&at, "/vgpu", &share);
		return at == end;
	}
	/* Before driver 470: MIG-GPU-UUID/GI/CI. */
	if (starts_with(id, "MIG-GPU-") && (at = memchr(id, '/', end - id))) {
		id += strlen("MIG-");
		return name_find(names, id, at - id, ret) &&
		       number_after(&at, "/", &ret->gpu_instance) &&
		       number_after(&at, "/", &ret->compute_instance) && at == end;
	}
	return name_find(names, id, end - id, ret);
}

static bool cap_add(struct pod_grant *grant, const json_t *caps, const char *name)
{
	const uint16_t minor = json_integer_value(json_object_get(caps, name));
	const size_t last = ARRAY_SIZE(grant->caps) - 2; /* before the final 0 */
	size_t i = 0;

	while (i < last && grant->caps[i] && grant->caps[i] < minor)
		i++;
	if (!minor || grant->caps[i] == minor)
		return minor;
	if (grant->caps[last])
		return false;
	memmove(grant->caps + i + 1, grant->caps + i, (last - i) * sizeof(*grant->caps));
	grant->caps[i] = minor;
	return true;
}

static bool grant_add(struct pod_grant *grant, const struct device_names *names,
		      const struct device *device)
{
	char instance[64], compute[64];

	if (device->gpu < 0 || device->gpu >= GPU_MINORS)
		return false;
	grant->gpus[device->gpu / 64] |= UINT64_C(1) << device->gpu % 64;
	if (device->gpu_instance == NO_INSTANCE)
		return true;
	snprintf(instance, sizeof(instance), "gpu%d/gi%d/access", device->gpu,
		 device->gpu_instance);
	snprintf(compute, sizeof(compute), "gpu%d/gi%d/ci%d/access", device->gpu,
		 device->gpu_instance, device->compute_instance);
	return cap_add(grant, names->caps, instance) && cap_add(grant, names->caps, compute);
}

static bool is_uuid(const char *id)
{
	return starts_with(id, "GPU-") || starts_with(id, "MIG-");
}

/* Both vendors also name network cards and passed-through devices under their domains. */
static bool is_gpu(const char *resource, const char *id)
{
	if (skip(&resource, "nvidia.com/")) /* the plug-in can rename a resource */
		return starts_with(resource, "gpu") || starts_with(resource, "mig-") || is_uuid(id);
	return skip(&resource, "amd.com/") &&
	       (strcmp(resource, "gpu") == 0 || strstr(resource, "px_nps"));
}

static struct pod_grant *grant_of(struct checkpoint *checkpoint, const char *uid)
{
	struct allocation *pod = checkpoint->pods;

	while (pod < checkpoint->pods + checkpoint->count && strcmp(pod->pod_uid, uid) != 0)
		pod++;
	if (pod == checkpoint->pods + checkpoint->count) {
		if (!*uid || strlen(uid) >= sizeof(pod->pod_uid) ||
		    checkpoint->count == CHECKPOINT_PODS_MAX)
			return NULL;
		memcpy(pod->pod_uid, uid, strlen(uid) + 1);
		checkpoint->count++;
	}
	return &pod->grant;
}

/* uid is empty for devices that are only registered. */
static void ids_add(struct checkpoint *checkpoint, const struct device_names *names,
		    const char *uid, const char *resource, const json_t *ids)
{
	const json_t *item;
	size_t i;

	json_array_foreach(ids, i, item) {
		const char *id = json_string_value(item) ?: "";
		struct pod_grant unowned = {}, *grant;
		struct device device;
		bool found;

		if (!is_gpu(resource, id))
			continue;
		grant = grant_of(checkpoint, uid) ?: &unowned;
		found = device_find(names, id, &device);
		checkpoint->has_mig |=
			starts_with(id, "MIG-") || device.gpu_instance != NO_INSTANCE;
		checkpoint->needs_nvml |= !found && is_uuid(id);
		if (!found || !grant_add(grant, names, &device))
			checkpoint->unresolved = grant->unresolved = true;
	}
}

static int pod_compare(const void *a, const void *b)
{
	return strcmp(((const struct allocation *)a)->pod_uid,
		      ((const struct allocation *)b)->pod_uid);
}

/* The checksum is not checked: it hashes Go's dump of a struct, and the file is renamed whole. */
int checkpoint_resolve(const json_t *file, const struct device_names *names, struct checkpoint *ret)
{
	json_t *data = json_object_get(file, "Data"), *entry, *ids;
	json_t *entries = json_object_get(data, "PodDeviceEntries");
	size_t i = json_array_size(entries);
	const char *key;

	if (!json_is_array(entries) && !json_is_null(entries))
		return -EBADMSG;
	*ret = (struct checkpoint){ .pods = calloc(i < CHECKPOINT_PODS_MAX ? i + 1
									   : CHECKPOINT_PODS_MAX,
						   sizeof(*ret->pods)) };
	if (!ret->pods)
		return -ENOMEM;

	json_array_foreach(entries, i, entry) {
		const char *uid = json_text_at(entry, "PodUID");
		const char *resource = json_text_at(entry, "ResourceName");
		json_t *by_numa_node = json_object_get(entry, "DeviceIDs");

		ids_add(ret, names, uid, resource, by_numa_node); /* a plain list before 1.20 */
		json_object_foreach(by_numa_node, key, ids)
			ids_add(ret, names, uid, resource, ids);
	}
	json_object_foreach(json_object_get(data, "RegisteredDevices"), key, ids)
		ids_add(ret, names, "", key, ids);
	qsort(ret->pods, ret->count, sizeof(*ret->pods), pod_compare);
	return 0;
}
