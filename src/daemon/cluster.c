#include "daemon/cluster.h"

#include <string.h>

#include "base/notes.h"
#include "base/store.h"
#include "event/record.h"
#include "kernel/pods.h"
#include "policy/pod.h"
#include "tenant/pod.h"

#define STORE_NAME "pods.json"
#define STORE_VERSION 1
#define PRUNE_TICKS 30

static void grants_refresh(void *context)
{
	const struct cluster *cluster = context;

	if (cluster->kernel)
		kernel_grants_set(cluster->kernel,
				  &(struct kernel_plan){ .pods = cluster->pods,
							 .allocations = cluster->allocations });
}

static void on_settle(int fd __attribute__((unused)), short what __attribute__((unused)),
		      void *context)
{
	kernel_assignments_settle(((struct cluster *)context)->kernel);
}

static void pod_assign(struct cluster *cluster, const char *key, const json_t *identity)
{
	const struct policy *policy = *cluster->policy;

	cluster->is_dirty = true;
	if (kernel_pod_assign(cluster->kernel, policy, key,
			      identity ? pod_tenant(policy, identity) : NULL))
		event_add(cluster->settle, &(struct timeval){});
}

/* Whoever can make a pod can say that it mirrors another, so that claim yields to the first. */
static bool identity_is_foreign(const json_t *known, const json_t *identity, const char *key)
{
	char own[POD_KEY_SIZE], theirs[POD_KEY_SIZE];

	if (!known || json_equal(json_object_get(known, "uid"), json_object_get(identity, "uid")) ||
	    (pod_key(json_text_at(identity, "uid"), own) && strcmp(own, key) == 0))
		return false;
	return !json_equal(json_object_get(known, "namespace"),
			   json_object_get(identity, "namespace")) ||
	       (pod_key(json_text_at(known, "uid"), theirs) && strcmp(theirs, key) == 0);
}

/* A running pod can tighten its policy by changing its labels, and never loosen it. */
static void labels_hold(const struct policy *policy, const json_t *known, json_t *identity)
{
	const struct policy_tenant *before = pod_tenant(policy, known),
				   *after = pod_tenant(policy, identity);

	if (before != after && (policy_gain(after, before) ?: policy_access(policy, after)))
		json_object_set(identity, "labels", json_object_get(known, "labels"));
}

static void on_pod(void *context, const json_t *object, bool deleted)
{
	struct cluster *cluster = context;
	char key[POD_KEY_SIZE];
	cleanup_json json_t *identity = pod_identify(object, key);
	const json_t *known = identity ? json_object_get(cluster->pods, key) : NULL;

	if (!identity || identity_is_foreign(known, identity, key) ||
	    (!known && (deleted || json_object_size(cluster->pods) >= PODS_MAX)))
		return;
	if (known &&
	    json_equal(json_object_get(known, "namespace"), json_object_get(identity, "namespace")))
		labels_hold(*cluster->policy, known, identity);
	if (deleted)
		json_object_set_new(identity, "gone", json_integer(0));
	if (!json_equal(known, identity)) {
		json_object_set(cluster->pods, key, identity);
		pod_assign(cluster, key, identity);
		if (json_object_get(identity, "dynamic"))
			grants_refresh(cluster);
	}
	cluster->changed(cluster->context, object);
}

static void on_listed(void *context, const json_t *uids)
{
	struct cluster *cluster = context;
	const char *key;
	json_t *pod;

	json_object_foreach(cluster->pods, key, pod) {
		if (json_object_get(uids, json_text_at(pod, "uid")) || json_object_get(pod, "gone"))
			continue;
		json_object_set_new(pod, "gone", json_integer(0));
		cluster->is_dirty = true;
	}
}

/* A pod that is deleted by force runs on for a while, and its last events come later still. */
static void pods_prune(struct cluster *cluster)
{
	cleanup_json json_t *running = NULL;
	const char *key;
	json_t *pod;
	void *next;

	json_object_foreach_safe(cluster->pods, next, key, pod)
	{
		if (!json_object_get(pod, "gone"))
			continue;
		running = running ?: pods_running();
		if (json_object_get(running, key) || json_count(pod, "gone", 1) < 2)
			continue;
		pod_assign(cluster, key, NULL);
		json_object_del(cluster->pods, key);
	}
}

static void cluster_save(struct cluster *cluster)
{
	cleanup_json json_t *data = NULL;

	if (!cluster->is_dirty)
		return;
	data = json_pack("{sO sO}", "pods", cluster->pods, "volumes", cluster->volumes);
	cluster->save_error = store_save(cluster->state_dir, STORE_NAME, STORE_VERSION, data);
	cluster->is_dirty = cluster->save_error < 0;
}

static json_t *object_at(const json_t *data, const char *key)
{
	json_t *value = json_object_get(data, key);

	return json_is_object(value) ? json_incref(value) : json_object();
}

void cluster_open(struct cluster *cluster, struct event_base *base)
{
	cleanup_json json_t *data = store_load(cluster->state_dir, STORE_NAME, STORE_VERSION);

	cluster->pods = object_at(data, "pods");
	cluster->volumes = object_at(data, "volumes");
	cluster->asking = json_object();
	cluster->allocations =
		allocations_new(base, cluster->kubelet_root, grants_refresh, cluster);
}

void cluster_start(struct cluster *cluster, struct event_base *base)
{
	cluster->settle = evtimer_new(base, on_settle, cluster);
	if (cluster->kube)
		kube_watch_pods(cluster->kube, (struct kube_watcher){ on_pod, on_listed, cluster });
	cluster_tick(cluster);
}

void cluster_tick(struct cluster *cluster)
{
	if (cluster->allocations && (*cluster->policy)->has_pods) {
		allocations_tick(cluster->allocations);
		if (allocations_are_known(cluster->allocations))
			kernel_grants_vouch(cluster->kernel);
	}
	if (++cluster->ticks % PRUNE_TICKS == 0)
		pods_prune(cluster);
	cluster_save(cluster);
}

void cluster_close(struct cluster *cluster)
{
	if (cluster->kube)
		kube_free(TAKE_PTR(cluster->kube));
	cluster_save(cluster);
	if (cluster->allocations)
		allocations_free(TAKE_PTR(cluster->allocations));
	if (cluster->settle)
		event_free(TAKE_PTR(cluster->settle));
	json_decref(cluster->pods);
	json_decref(cluster->volumes);
	json_decref(cluster->asking);
}

static json_t *text_at(const json_t *object, const char *key)
{
	const char *text = json_text_at(object, key);

	return *text ? record_text(text, 512) : NULL;
}

void cluster_enrich(const struct cluster *cluster, json_t *event, const char *cgroup)
{
	json_t *container = json_object_get(event, "container");
	const json_t *pod, *owner, *facts;
	char key[POD_KEY_SIZE];

	if (!*cgroup || !pod_key(cgroup, key))
		return;
	pod = json_object_get(cluster->pods, key);
	owner = json_object_get(pod, "owner");
	json_object_set_new(
		event, "pod",
		json_pack("{so so* so* so*}", "uid",
			  text_at(pod, "uid")
				  ?: json_sprintf("%.8s-%.4s-%.4s-%.4s-%s", key, key + 8, key + 12,
						  key + 16, key + 20),
			  "name", text_at(pod, "name"), "namespace", text_at(pod, "namespace"),
			  "owner",
			  owner ? json_pack("{so* so*}", "kind", text_at(owner, "kind"), "name",
					    text_at(owner, "name"))
				: NULL));

	/* The kubelet reports a container's id only some time after it has started. */
	facts = json_object_get(json_object_get(pod, "containers"), json_text_at(container, "id"));
	if (facts)
		json_object_set_new(container, "name", text_at(facts, "name"));
	if (facts || !json_object_get(container, "image"))
		json_object_set_new(container, "image", text_at(facts ?: pod, "image"));
}

json_t *cluster_status(const struct cluster *cluster)
{
	const char *problem = cluster->kube ? kube_problem(cluster->kube) : NULL;

	return cluster->kube
		       ? json_pack("{so sb so? sI}", "node", json_line(cluster->node), "synced",
				   !problem, "problem", problem ? json_line(problem) : NULL, "pods",
				   (json_int_t)json_object_size(cluster->pods))
		       : json_null();
}

void cluster_warnings(const struct cluster *cluster, bool has_gpus, json_t *warnings,
		      json_t *degraded)
{
	size_t others = json_array_size(warnings);
	const char *claim;
	json_t *asking;

	if (!(*cluster->policy)->has_pods)
		return;
	if (!cluster->kube)
		notes_add(
			warnings,
			"the policy matches pods, but there is no API server to identify them; give --kubeconfig");
	else if (kube_problem(cluster->kube))
		notes_add(warnings, "new pods stay unidentified: %s", kube_problem(cluster->kube));
	notes_degrade(degraded, "privilege.escalation", warnings, &(size_t){ others });
	notes_degrade(degraded, "file.escape", warnings, &others);
	if (has_gpus && (!cluster->allocations || !allocations_are_known(cluster->allocations)))
		notes_add(
			warnings,
			"the kubelet's allocation of GPUs cannot be read under %s, so only \"devices: assigned\" holds pods to it",
			cluster->kubelet_root);
	notes_degrade(degraded, "gpu.device", warnings, &others);
	json_object_foreach(cluster->asking, claim, asking)
		notes_add(warnings,
			  "the volume of the claim %s is not known yet, so it is not private",
			  claim);
	notes_degrade(degraded, "file.private", warnings, &others);
	if (cluster->save_error)
		notes_add(warnings, "identities cannot be saved in %s: %s", cluster->state_dir,
			  strerror(-cluster->save_error));
}
