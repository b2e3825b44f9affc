#include "attest/fleet/taint.h"

#include <string.h>

#define EFFECT "NoSchedule"
#define TAINTS "/spec/taints"
#define LABEL_POINTER "/metadata/labels/node-restriction.kubernetes.io~1gpuguard-attest"

static bool is_ours(const json_t *taint)
{
	return strcmp(json_text_at(taint, "key"), TAINT_KEY) == 0 &&
	       strcmp(json_text_at(taint, "effect"), EFFECT) == 0;
}

bool taint_is_node_name(const char *name)
{
	const size_t len = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789.-");

	return len && len < FLEET_NAME_SIZE && !name[len] && name[0] != '.';
}

json_t *taint_summary(const json_t *node)
{
	const json_t *metadata = json_object_get(node, "metadata");
	json_t *taints = json_object_get(json_object_get(node, "spec"), "taints");
	const char *uid = json_text_at(metadata, "uid"), *name = json_text_at(metadata, "name");

	if (strcmp(json_text_at(json_object_get(metadata, "labels"), TAINT_LABEL), "true") != 0 ||
	    !*uid || strlen(uid) >= FLEET_UID_SIZE || !taint_is_node_name(name))
		return NULL;
	return json_pack("{ss ss so}", "uid", uid, "name", name, "taints",
			 json_is_array(taints) ? json_incref(taints) : json_array());
}

enum fleet_gate taint_gate(const json_t *summary)
{
	const json_t *taint;
	size_t i;

	json_array_foreach(json_object_get(summary, "taints"), i, taint) {
		const char *value = json_text_at(taint, "value");

		if (is_ours(taint))
			return strcmp(value, TAINT_FAILED) == 0 || strcmp(value, TAINT_LAPSED) == 0
				       ? FLEET_CLOSED
				       : FLEET_STARTING;
	}
	return FLEET_OPEN;
}

bool taint_is_unreachable(const json_t *summary)
{
	const json_t *taint;
	size_t i;

	json_array_foreach(json_object_get(summary, "taints"), i, taint)
		if (strcmp(json_text_at(taint, "key"), "node.kubernetes.io/unreachable") == 0)
			return true;
	return false;
}

/* Takes the value. */
static int step_add(json_t *patch, const char *op, const char *path, json_t *value)
{
	return json_array_append_new(
		patch, json_pack("{ss ss so}", "op", op, "path", path, "value", value));
}

static int closing_add(json_t *patch, const json_t *taints, const char *value)
{
	int r = 0;

	/* An empty list is left out of a Node, and making it must not replace someone else's. */
	if (!json_array_size(taints))
		r = step_add(patch, "test", TAINTS, json_null())
			    ?: step_add(patch, "add", TAINTS, json_array());
	return r
		       ?: step_add(patch, "add", TAINTS "/-",
				   json_pack("{ss ss ss}", "key", TAINT_KEY, "value", value,
					     "effect", EFFECT));
}

static int lifting_add(json_t *patch, const json_t *taints)
{
	json_t *taint;
	char path[48];
	size_t i;

	json_array_foreach(taints, i, taint) {
		if (!is_ours(taint))
			continue;
		snprintf(path, sizeof(path), TAINTS "/%zu", i);
		return step_add(patch, "test", path, json_incref(taint))
			       ?: json_array_append_new(patch, json_pack("{ss ss}", "op", "remove",
									 "path", path));
	}
	return 0;
}

json_t *taint_patch(const json_t *summary, const char *value)
{
	const json_t *taints = json_object_get(summary, "taints");
	cleanup_json json_t *patch = json_array();

	if (step_add(patch, "test", "/metadata/uid", json_string(json_text_at(summary, "uid"))) <
		    0 ||
	    step_add(patch, "test", LABEL_POINTER, json_string("true")) < 0 ||
	    (value ? closing_add(patch, taints, value) : lifting_add(patch, taints)) < 0)
		return NULL;
	return TAKE_PTR(patch);
}
