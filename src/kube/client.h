/* What the client's requests and its watch share. */
#pragma once

#include <sys/queue.h>

#include "kube/kube.h"
#include "net/http.h"

/* etcd holds objects of 1.5 MiB, and JSON's escapes can make one six times as long. */
#define KUBE_REPLY_MAX (16 << 20)

struct kube_timing {
	double request_s, silence_s, backoff_min_s, backoff_max_s;
};

struct kube {
	struct event_base *base;
	struct net *net;
	struct kube_timing timing;
	char *prefix, *node;
	char *token, *token_name;
	int token_dir;
	TAILQ_HEAD(, kube_call) waiting, running;
	size_t running_count;
	struct event *dispatch;
	struct pod_watch *watch;
};

/* Adds the server's path, the current token and the limits. NULL if out of memory. */
struct net_call *kube_call_start(struct kube *kube, struct net_request request);

void pod_watch_free(struct pod_watch *watch);
