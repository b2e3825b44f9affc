/*
 * What the API server has to do for a containment, a step at a time and each until it is done.
 * Every request names the pod's uid, so none can reach a later pod of the same name.
 */
#include <string.h>
#include <sys/param.h>

#include "respond/internal.h"

#define RETRY_TICKS_MAX 30
#define MERGE_PATCH "application/merge-patch+json"
#define PODS "/api/v1/namespaces/%s/pods/%s%s"
#define POLICIES "/apis/networking.k8s.io/v1/namespaces/%s/networkpolicies%s%s"
#define POLICY_PREFIX "gpuguard-"

enum step {
	STEP_LABEL,
	STEP_CHECK_LABEL,
	STEP_ADD_POLICY,
	STEP_EVICT,
	STEP_REMOVE_POLICY,
	STEP_UNLABEL,
	STEP_NOTICE,
};

struct exchange {
	struct responder *responder;
	json_t *containment; /* NULL for a notice */
	json_t *attempt;
	enum step step;
};

static const char *const step_names[] = {
	"label a pod",
	"read a pod",
	"create a NetworkPolicy",
	"evict a pod",
	"delete a NetworkPolicy",
	"unlabel a pod",
	"post an Event",
};

/* Each step has its own time for a retry, so that one that is refused does not hold up the next. */
static json_t *attempt_of(struct responder *responder, const char *cgroup)
{
	if (!json_object_get(responder->attempts, cgroup))
		json_object_set_new(responder->attempts, cgroup, json_object());
	return json_object_get(responder->attempts, cgroup);
}

static bool step_is_wanted(const json_t *containment, enum step step)
{
	bool releasing = flag_at(containment, "releasing"),
	     labelled = flag_at(containment, "labelled");
	bool is_there = !flag_at(containment, "is_gone");

	switch (step) {
	case STEP_LABEL:
		return is_there && !releasing && !labelled;
	case STEP_CHECK_LABEL:
		return is_there && !releasing && labelled && flag_at(containment, "doubted");
	case STEP_ADD_POLICY:
		return is_there && flag_at(containment, "isolated") &&
		       !flag_at(containment, "has_policy");
	case STEP_EVICT:
		return is_there && flag_at(containment, "evicting") &&
		       !flag_at(containment, "evicted");
	case STEP_REMOVE_POLICY:
		return releasing && flag_at(containment, "may_have_policy");
	default:
		return is_there && releasing && flag_at(containment, "may_be_labelled");
	}
}

bool api_has_work(const struct responder *responder, const json_t *containment)
{
	return flag_at(json_object_get(responder->attempts, json_text_at(containment, "cgroup")),
		       "busy") ||
	       step_is_wanted(containment, STEP_REMOVE_POLICY) ||
	       step_is_wanted(containment, STEP_UNLABEL);
}

static void eviction_report(struct responder *responder, json_t *containment, bool blocked)
{
	char detail[1024], name[512];

	snprintf(
		detail, sizeof(detail),
		blocked ? "cannot evict %s while its disruption budget refuses, so it stays isolated"
			: "evicted %s",
		subject_name(containment, name));
	if (!blocked || !flag_at(containment, "blocked"))
		response_report(responder, containment, NULL, blocked ? "blocked" : "evicted",
				blocked ? "EvictionBlocked" : "Evicted", detail);
	flag_set(responder, containment, blocked ? "blocked" : "evicted", true);
}

static bool reply_blames_budget(const json_t *reply)
{
	const json_t *causes = json_object_get(json_object_get(reply, "details"), "causes");

	return strcmp(json_text_at(json_array_get(causes, 0), "reason"), "DisruptionBudget") == 0;
}

/*
 * Returns whether the step is done. 409 and 422 may mean that the pod's name has another uid now,
 * but also a passing conflict or an admission policy: the watch tells which.
 */
static bool step_conclude(const struct exchange *call, int status, const json_t *reply)
{
	const json_t *metadata = json_object_get(reply, "metadata");
	struct responder *responder = call->responder;
	json_t *containment = call->containment;
	bool ok = status / 100 == 2, is_moot;

	if (call->step == STEP_NOTICE) {
		/* A namespace that is being deleted answers 403. */
		bool is_final = ok || status == 404 || status == 409 || status == 422 ||
				(status == 403 && number_at(call->attempt, "failures") > 2);

		responder->is_dirty |= is_final && json_array_remove(responder->notices, 0) == 0;
		return is_final;
	}
	/* A NetworkPolicy goes with its pod anyway. */
	is_moot = (status == 403 || status == 409 || status == 422) &&
		  containment_pod_is_over(responder, containment);
	if (call->step == STEP_REMOVE_POLICY && (ok || status == 404 || is_moot)) {
		flag_set(responder, containment, "may_have_policy", false);
	} else if (call->step == STEP_ADD_POLICY && (ok || status == 409)) {
		flag_set(responder, containment, "has_policy", true);
	} else if (status == 404 || is_moot ||
		   (ok && call->step == STEP_CHECK_LABEL &&
		    !json_equal(json_object_get(metadata, "uid"),
				json_object_get(containment, "uid")))) {
		flag_set(responder, containment, "is_gone", true);
	} else if (call->step == STEP_EVICT && (ok || reply_blames_budget(reply))) {
		eviction_report(responder, containment, !ok);
		return ok;
	} else if (!ok) {
		return false;
	} else if (call->step == STEP_LABEL) {
		flag_set(responder, containment, "labelled", true);
	} else if (call->step == STEP_UNLABEL) {
		flag_set(responder, containment, "may_be_labelled", false);
	} else if (!flag_at(containment, "releasing") &&
		   !json_object_get(json_object_get(metadata, "labels"), CONTAINED_LABEL)) {
		containment_release(responder, containment, "because its label was removed");
	}
	return true;
}

static void on_reply(void *context, int status, const json_t *reply)
{
	cleanup_free struct exchange *call = context;
	cleanup_json json_t *containment = call->containment, *attempt = call->attempt;
	struct responder *responder = call->responder;

	if (status == -ECANCELED)
		return;
	if (step_conclude(call, status, reply)) {
		json_object_del(attempt, "failures");
		*responder->problem.text = '\0';
	} else {
		json_int_t failures = json_count(attempt, "failures", 1);

		json_object_set_new(attempt, step_names[call->step],
				    json_integer(responder->ticks +
						 MIN(1 << MIN(failures, 5), RETRY_TICKS_MAX)));
		if (call->step == STEP_CHECK_LABEL)
			flag_set(responder, containment, "doubted", true);
		error_set(&responder->problem, 0, "cannot %s yet: %.300s", step_names[call->step],
			  json_text_at(reply, "message"));
	}
	json_object_del(attempt, "busy");
	if (containment)
		api_advance(responder, containment);
	else
		api_post_notices(responder);
}

static void step_send(struct exchange call, const char *method, const char *path, json_t *body)
{
	struct exchange *kept = malloc(sizeof(*kept));

	if (!kept) {
		json_decref(body);
		return;
	}
	*kept = call;
	json_incref(call.containment);
	json_incref(call.attempt);
	json_object_set_new(call.attempt, "busy", json_true());
	kube_request(call.responder->setup.cluster->kube, method, path,
		     strcmp(method, "PATCH") == 0 ? MERGE_PATCH : NULL, body, on_reply, kept);
}

/* It allows nothing. The pod owns it, so that it goes with the pod. */
static json_t *policy_make(const char *name, const char *uid)
{
	return json_pack("{s{ss+ s{ss} s[{ss ss ss ss}]} s{s{s{ss}} s[ss]}}", "metadata", "name",
			 POLICY_PREFIX, uid, "labels", "app.kubernetes.io/managed-by", "gpuguard",
			 "ownerReferences", "apiVersion", "v1", "kind", "Pod", "name", name, "uid",
			 uid, "spec", "podSelector", "matchLabels", CONTAINED_LABEL, uid,
			 "policyTypes", "Ingress", "Egress");
}

/* What may have happened is noted before it is asked for, since an answer can be lost. */
static void step_take(struct exchange call)
{
	const char *namespace = json_text_at(call.containment, "namespace"),
		   *name = json_text_at(call.containment, "name");
	const char *uid = json_text_at(call.containment, "uid");
	bool adds = call.step == STEP_LABEL || call.step == STEP_ADD_POLICY;
	char path[1024];

	if (call.step == STEP_ADD_POLICY || call.step == STEP_REMOVE_POLICY) {
		flag_set(call.responder, call.containment, "may_have_policy", true);
		flag_set(call.responder, call.containment, "has_policy", false);
		snprintf(path, sizeof(path), POLICIES, namespace, adds ? "" : "/" POLICY_PREFIX,
			 adds ? "" : uid);
		step_send(call, adds ? "POST" : "DELETE", path,
			  adds ? policy_make(name, uid) : NULL);
		return;
	}
	snprintf(path, sizeof(path), PODS, namespace, name,
		 call.step == STEP_EVICT ? "/eviction" : "");
	if (call.step == STEP_EVICT) {
		step_send(call, "POST", path,
			  json_pack("{ss ss s{ss ss} s{s{ss}}}", "apiVersion", "policy/v1", "kind",
				    "Eviction", "metadata", "name", name, "namespace", namespace,
				    "deleteOptions", "preconditions", "uid", uid));
	} else if (call.step == STEP_CHECK_LABEL) {
		flag_set(call.responder, call.containment, "doubted", false);
		step_send(call, "GET", path, NULL);
	} else {
		flag_set(call.responder, call.containment, "may_be_labelled", true);
		flag_set(call.responder, call.containment, "labelled", false);
		step_send(call, "PATCH", path,
			  json_pack("{s{ss s{ss?}}}", "metadata", "uid", uid, "labels",
				    CONTAINED_LABEL, adds ? uid : NULL));
	}
}

static bool step_is_due(const struct responder *responder, const json_t *attempt, enum step step)
{
	return responder->setup.cluster->kube && !flag_at(attempt, "busy") &&
	       number_at(attempt, step_names[step]) <= responder->ticks;
}

void api_advance(struct responder *responder, json_t *containment)
{
	json_t *attempt = attempt_of(responder, json_text_at(containment, "cgroup"));

	for (enum step step = 0; json_object_get(containment, "uid") && step < STEP_NOTICE; step++)
		if (step_is_wanted(containment, step) && step_is_due(responder, attempt, step))
			step_take((struct exchange){ responder, containment, attempt, step });
}

void api_post_notices(struct responder *responder)
{
	json_t *notice = json_array_get(responder->notices, 0),
	       *attempt = attempt_of(responder, "");
	char path[512];

	if (!notice || !step_is_due(responder, attempt, STEP_NOTICE))
		return;
	snprintf(path, sizeof(path), "/api/v1/namespaces/%s/events",
		 json_text_at(json_object_get(notice, "metadata"), "namespace"));
	step_send((struct exchange){ responder, NULL, attempt, STEP_NOTICE }, "POST", path,
		  json_incref(notice));
}
