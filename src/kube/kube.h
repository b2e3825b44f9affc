/* A client of the Kubernetes API. After kube_new(), nothing blocks. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/json.h"

struct event_base;
struct kube;

struct kube_options {
	const char *kubeconfig;      /* NULL: in-cluster */
	const char *service_account; /* its folder; NULL for the usual one */
	const char *node;
};

/* Holds the token's folder open, so the process may change its mount namespace afterwards. */
int kube_new(struct event_base *base, const struct kube_options *options, struct kube **ret,
	     struct error *error);

/* Drops pending requests; their callbacks get -ECANCELED. Not for use inside a callback. */
void kube_free(struct kube *kube);

struct kube_watcher {
	/* Listed, added, changed or deleted. The pod has a metadata.uid, and may be a repeat. */
	void (*pod)(void *context, const json_t *pod, bool deleted);
	/* After a whole list: an object keyed by metadata.uid. Every other pod is gone. */
	void (*listed)(void *context, const json_t *uids);
	void *context;
};

/* Follows this node's pods for ever. */
void kube_watch_pods(struct kube *kube, struct kube_watcher watcher);

/* Why the watch is not current; NULL when it is. */
const char *kube_problem(const struct kube *kube);

/*
 * status is HTTP's, or a negative errno. reply is NULL if it was not JSON; for an errno it may have
 * a "message", as a Status does. Called exactly once, never before kube_request() returns.
 */
typedef void kube_done(void *context, int status, const json_t *reply);

/* Takes body, which may be NULL, as may content_type (JSON) and done. Never retries. */
void kube_request(struct kube *kube, const char *method, const char *path, const char *content_type,
		  json_t *body, kube_done *done, void *context);
