#include "tenant/pod.h"

#include <fts.h>
#include <string.h>

#include "policy/pod.h"
#include "tenant/cgroup.h"

#define POD_DEPTH_MAX 6

static uint64_t name_hash(const char *prefix, const char *name)
{
	struct pod_reader reader = {};

	while (*prefix)
		pod_reader_add(&reader, *prefix++);
	while (!pod_reader_add(&reader, *name))
		name++;
	return pod_reader_hash(&reader);
}

uint64_t pod_hash(const char *key)
{
	return name_hash("pod", key);
}

bool pod_key(const char *text, char key[static POD_KEY_SIZE])
{
	const char *end = text + strcspn(text, ".");

	if (!name_hash("", text) && !pod_hash(text))
		return false;
	key[POD_DIGITS] = '\0';
	for (int left = POD_DIGITS; left > 0;)
		if (pod_is_digit(*--end))
			key[--left] = *end;
	return true;
}

bool pod_name_is_plain(const char *name)
{
	return *name && *name != '.' && strlen(name) < 254 &&
	       !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-")];
}

static json_t *owner_of(const json_t *metadata)
{
	const json_t *owner;
	size_t i;

	json_array_foreach(json_object_get(metadata, "ownerReferences"), i, owner)
		if (json_is_true(json_object_get(owner, "controller")))
			return json_pack("{ssss}", "kind", json_text_at(owner, "kind"), "name",
					 json_text_at(owner, "name"));
	return NULL;
}

static json_t *containers_of(const json_t *status)
{
	static const char *const lists[] = { "initContainerStatuses", "containerStatuses",
					     "ephemeralContainerStatuses" };
	json_t *containers = json_object();
	const json_t *container;
	size_t i;

	for (size_t list = 0; list < ARRAY_SIZE(lists); list++) {
		json_array_foreach(json_object_get(status, lists[list]), i, container) {
			const char *id = strstr(json_text_at(container, "containerID"), "://");

			if (id)
				json_object_set_new(
					containers, id + 3,
					json_pack("{ssss}", "name", json_text_at(container, "name"),
						  "image", json_text_at(container, "image")));
		}
	}
	return containers;
}

static json_t *claims_of(const json_t *spec)
{
	json_t *claims = json_array();
	const json_t *volume;
	size_t i;

	json_array_foreach(json_object_get(spec, "volumes"), i, volume) {
		const char *name =
			json_text_at(json_object_get(volume, "persistentVolumeClaim"), "claimName");

		if (pod_name_is_plain(name))
			json_array_append_new(claims, json_string(name));
	}
	return claims;
}

json_t *pod_identify(const json_t *object, char key[static POD_KEY_SIZE])
{
	const json_t *metadata = json_object_get(object, "metadata"),
		     *spec = json_object_get(object, "spec");
	const char *mirrored = json_text_at(json_object_get(metadata, "annotations"),
					    "kubernetes.io/config.mirror");
	const json_t *containers = json_object_get(spec, "containers");
	const char *uid = json_text_at(metadata, "uid"), *name = json_text_at(metadata, "name");
	const char *namespace = json_text_at(metadata, "namespace");

	if (!pod_name_is_plain(uid) || !pod_name_is_plain(name) || !pod_name_is_plain(namespace) ||
	    !pod_key(*mirrored ? mirrored : uid, key))
		return NULL;
	return json_pack(
		"{ss ss ss so so* so ss* so so*}", "uid", uid, "name", name, "namespace", namespace,
		"labels", json_deep_copy(json_object_get(metadata, "labels")) ?: json_object(),
		"owner", owner_of(metadata), "containers",
		containers_of(json_object_get(object, "status")), "image",
		json_array_size(containers) == 1
			? json_text_at(json_array_get(containers, 0), "image")
			: NULL,
		"claims", claims_of(spec), "dynamic",
		json_array_size(json_object_get(spec, "resourceClaims")) ? json_true() : NULL);
}

const struct policy_tenant *pod_tenant(const struct policy *policy, const json_t *identity)
{
	return policy_match_pod(policy, json_text_at(identity, "namespace"),
				json_object_get(identity, "labels"));
}

json_t *pods_running(void)
{
	FTS *walk = fts_open((char *[]){ CGROUP_FS, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT,
			     NULL);
	json_t *keys = json_object();
	char key[POD_KEY_SIZE];

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		bool is_pod = entry->fts_info == FTS_D && name_hash("", entry->fts_name) &&
			      pod_key(entry->fts_name, key);

		if (is_pod)
			json_object_set_new(keys, key, json_true());
		if (is_pod || entry->fts_level == POD_DEPTH_MAX)
			fts_set(walk, entry, FTS_SKIP);
	}
	if (walk)
		fts_close(walk);
	return keys;
}
