/*
 * Lists the node's pods, then watches from the list's resource version. A broken watch resumes from
 * the last version seen. If the server no longer has that version, a new list makes up for it.
 */
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <stdarg.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "base/clock.h"
#include "base/text.h"
#include "kube/client.h"
#include "kube/decode.h"

#define PAGE_PODS 100
#define PODS_MAX 65536
#define WATCH_MIN_S 300 /* to twice that, so that a fleet's watches do not end together */
#define STEADY_S 10     /* a watch that lasted this long ends the back-off */
#define RETRY_AFTER_MAX_S 300

enum {
	STATUS_UNAUTHORIZED = 401,
	STATUS_FORBIDDEN = 403,
	STATUS_TOO_MANY_REQUESTS = 429,
};

struct pod_watch {
	struct kube *kube;
	struct kube_watcher watcher;
	struct event *timer;
	struct net_call *call;
	char *version;   /* to watch from; NULL until a list is complete */
	char *next_page; /* the continue token */
	json_t *uids;    /* of the list in progress */
	int page_pods;
	size_t scanned;  /* how much of the stream is known to hold no line break */
	json_t *refusal; /* the Status of an ERROR event */
	int64_t opened_ns;
	double backoff_s;
	char problem[512];
};

static double random_fraction(void)
{
	uint16_t bits = 0;

	if (getrandom(&bits, sizeof(bits), GRND_NONBLOCK) < 0) /* early in a boot */
		bits = clock_ns(CLOCK_MONOTONIC) / 1000;
	return bits / 65536.0;
}

static void text_replace(char **text, const char *value)
{
	free(*text);
	*text = value && *value ? strdup(value) : NULL;
}

static void step_after(struct pod_watch *watch, double seconds)
{
	const int64_t us = (int64_t)(seconds * 1e6);

	event_add(watch->timer, &(struct timeval){ us / 1000000, us % 1000000 });
}

static void back_off(struct pod_watch *watch, json_int_t retry_after_s)
{
	const struct kube_timing *timing = &watch->kube->timing;

	watch->backoff_s =
		MIN(MAX(2 * watch->backoff_s, timing->backoff_min_s), timing->backoff_max_s);
	step_after(watch, (double)MIN(MAX(retry_after_s, 0), RETRY_AFTER_MAX_S) +
				  watch->backoff_s * (1 + random_fraction()) / 2);
}

__attribute__((format(printf, 2, 3))) static void problem_set(struct pod_watch *watch,
							      const char *format, ...)
{
	cleanup_free char *safe = NULL;
	char text[sizeof(watch->problem)];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	/* Shortens the source, since a cut afterwards could split a character. */
	for (size_t len = strlen(text);
	     (safe = text_neutralise(text, len)) && strlen(safe) >= sizeof(text); len /= 2)
		free(safe);
	snprintf(watch->problem, sizeof(watch->problem), "%s", safe ?: "out of memory");
}

static void problem_set_reply(struct pod_watch *watch, const char *verb, int status,
			      const char *message)
{
	if (status < 0)
		problem_set(watch, "cannot %s pods: %s", verb, message);
	else
		problem_set(watch, "cannot %s pods: HTTP %d%s%s", verb, status,
			    *message ? ": " : "", message);
}

static void list_forget(struct pod_watch *watch)
{
	text_replace(&watch->next_page, NULL);
	json_decref(TAKE_PTR(watch->uids));
}

static const char *metadata_text(const json_t *object, const char *key)
{
	return json_text_at(json_object_get(object, "metadata"), key);
}

/* Anything else must not pass for an empty list, which would mean that every pod is gone. */
static bool page_is_valid(const json_t *page)
{
	const json_t *items = json_object_get(page, "items");

	return *metadata_text(page, "resourceVersion") &&
	       (json_is_array(items) || json_is_null(items));
}

static int page_take(struct pod_watch *watch, const json_t *page)
{
	const char *next = metadata_text(page, "continue");
	const json_t *pod;
	size_t i;

	watch->uids = watch->uids ?: json_object();
	json_array_foreach(json_object_get(page, "items"), i, pod) {
		const char *uid = metadata_text(pod, "uid");

		if (!*uid)
			continue;
		if (json_object_size(watch->uids) >= PODS_MAX ||
		    json_object_set_new(watch->uids, uid, json_true()) < 0)
			return -E2BIG;
		watch->watcher.pod(watch->watcher.context, pod, false);
	}
	if (watch->next_page && strcmp(next, watch->next_page) == 0)
		return -ELOOP;
	text_replace(&watch->next_page, next);
	if (*next)
		return watch->next_page ? 0 : -ENOMEM;

	text_replace(&watch->version, metadata_text(page, "resourceVersion"));
	watch->page_pods = PAGE_PODS;
	*watch->problem = '\0';
	watch->watcher.listed(watch->watcher.context, watch->uids);
	list_forget(watch);
	return 0;
}

/* Whether asking the same again can succeed. Otherwise, as after 410 Gone, a new list is needed. */
static bool is_passing(int status)
{
	return status < 0
		       ? status != -EMSGSIZE && status != -EBADMSG
		       : status == STATUS_UNAUTHORIZED || status == STATUS_FORBIDDEN ||
				 status == STATUS_TOO_MANY_REQUESTS || status == HTTP_SERVUNAVAIL;
}

static void on_page(void *context, const struct net_reply *reply)
{
	cleanup_json json_t *page = kube_decode(reply->body, reply->len);
	struct pod_watch *watch = context;
	int r;

	watch->call = NULL;
	if (reply->status == -EMSGSIZE && watch->page_pods > 1) {
		watch->page_pods = MAX(watch->page_pods / 4, 1);
		step_after(watch, 0);
		return;
	}
	if (reply->status != HTTP_OK) {
		problem_set_reply(watch, "list", reply->status,
				  reply->problem ?: json_text_at(page, "message"));
	} else if ((r = page_is_valid(page) ? page_take(watch, page) : -EBADMSG) < 0) {
		problem_set(watch, "cannot list pods: the reply is not a usable list: %s",
			    strerror(-r));
	} else {
		watch->page_pods = MIN(2 * watch->page_pods, PAGE_PODS);
		step_after(watch, 0);
		return;
	}
	if (!is_passing(reply->status))
		list_forget(watch);
	back_off(watch, reply->retry_after_s);
}

static int event_take(struct pod_watch *watch, const char *line, size_t len)
{
	cleanup_json json_t *event = kube_decode(line, len);
	json_t *object = json_object_get(event, "object");
	const char *type = json_text_at(event, "type");
	bool deleted = strcmp(type, "DELETED") == 0;

	if (!json_is_object(object))
		return -EBADMSG;
	if (strcmp(type, "ERROR") == 0) {
		watch->refusal = json_incref(object);
		return -ECANCELED;
	}
	if (deleted || strcmp(type, "ADDED") == 0 || strcmp(type, "MODIFIED") == 0) {
		if (!*metadata_text(object, "uid"))
			return -EBADMSG;
		watch->watcher.pod(watch->watcher.context, object, deleted);
	} else if (strcmp(type, "BOOKMARK") != 0) {
		return -EBADMSG;
	}
	if (*metadata_text(object, "resourceVersion"))
		text_replace(&watch->version, metadata_text(object, "resourceVersion"));
	return 0;
}

static int on_stream(void *context, struct evbuffer *body)
{
	struct pod_watch *watch = context;
	struct evbuffer_ptr from;
	ssize_t len;

	if (!watch->opened_ns) {
		watch->opened_ns = clock_ns(CLOCK_MONOTONIC);
		*watch->problem = '\0';
	}
	while (watch->scanned < evbuffer_get_length(body) &&
	       evbuffer_ptr_set(body, &from, watch->scanned, EVBUFFER_PTR_SET) == 0 &&
	       (len = evbuffer_search(body, "\n", 1, &from).pos) >= 0) {
		const char *line = (const char *)evbuffer_pullup(body, len + 1);
		int r = !line ? -ENOMEM : len > 1 ? event_take(watch, line, len) : 0;

		if (r < 0)
			return r;
		evbuffer_drain(body, len + 1);
		watch->scanned = 0;
	}
	watch->scanned = evbuffer_get_length(body);
	return 0;
}

static void on_watch_end(void *context, const struct net_reply *reply)
{
	struct pod_watch *watch = context;
	cleanup_json json_t *body = TAKE_PTR(watch->refusal);
	int status = body ? (int)(json_integer_value(json_object_get(body, "code")) & 0x3ff)
			  : reply->status;
	json_int_t retry_after_s = json_integer_value(
		json_object_get(json_object_get(body, "details"), "retryAfterSeconds"));
	bool steady = watch->opened_ns &&
		      clock_ns(CLOCK_MONOTONIC) - watch->opened_ns >= STEADY_S * NS_PER_S;

	watch->call = NULL;
	if (steady)
		watch->backoff_s = 0;
	if (reply->status != HTTP_OK) {
		body = body ?: kube_decode(reply->body, reply->len);
		problem_set_reply(watch, "watch", status,
				  status < 0 ? reply->problem : json_text_at(body, "message"));
		if (!is_passing(status))
			text_replace(&watch->version, NULL);
	} else if (steady) {
		step_after(watch, 0);
		return;
	} else {
		problem_set(watch, "cannot watch pods: the server ended the watch early");
	}
	back_off(watch, MAX(retry_after_s, reply->retry_after_s));
}

/* A list names no resource version: any other could come from a server that lags behind. */
static struct net_call *call_start(struct pod_watch *watch)
{
	const int seconds = (int)(WATCH_MIN_S * (1 + random_fraction()));
	cleanup_free char *node = evhttp_encode_uri(watch->kube->node);
	cleanup_free char *from = evhttp_encode_uri(watch->version ?: watch->next_page ?: "");
	struct net_request request = { .done = on_page, .context = watch };
	cleanup_free char *path = NULL;
	char query[96];

	if (watch->version) {
		snprintf(query, sizeof(query),
			 "watch=true&allowWatchBookmarks=true&timeoutSeconds=%d&resourceVersion=",
			 seconds);
		request.stream = on_stream;
		request.done = on_watch_end;
		request.timeout_s = seconds + watch->kube->timing.request_s;
		request.silence_s = watch->kube->timing.silence_s;
		watch->scanned = 0;
		watch->opened_ns = 0;
	} else {
		snprintf(query, sizeof(query), "limit=%d%s", watch->page_pods,
			 watch->next_page ? "&continue=" : "");
	}
	if (!node || !from ||
	    asprintf(&path, "/api/v1/pods?fieldSelector=spec.nodeName%%3D%s&%s%s", node, query,
		     from) < 0)
		return NULL;
	request.path = path;
	return kube_call_start(watch->kube, request);
}

static void on_step(int fd __attribute__((unused)), short what __attribute__((unused)),
		    void *context)
{
	struct pod_watch *watch = context;

	watch->call = call_start(watch);
	if (!watch->call) {
		problem_set(watch, "out of memory");
		back_off(watch, 0);
	}
}

void kube_watch_pods(struct kube *kube, struct kube_watcher watcher)
{
	struct pod_watch *watch = malloc(sizeof(*watch));

	pod_watch_free(TAKE_PTR(kube->watch));
	if (!watch)
		return;
	*watch = (struct pod_watch){ .kube = kube,
				     .watcher = watcher,
				     .timer = evtimer_new(kube->base, on_step, watch),
				     .page_pods = PAGE_PODS,
				     .problem = "the pods have not been listed yet" };
	kube->watch = watch;
	if (!*kube->node) /* the selector would pick the pods that no node has */
		problem_set(watch, "this node has no name");
	else if (watch->timer)
		step_after(watch, 0);
}

const char *kube_problem(const struct kube *kube)
{
	if (!kube->watch)
		return "the pods are not being watched";
	return *kube->watch->problem ? kube->watch->problem : NULL;
}

void pod_watch_free(struct pod_watch *watch)
{
	if (!watch)
		return;
	net_http_cancel(watch->call);
	if (watch->timer)
		event_free(watch->timer);
	list_forget(watch);
	json_decref(watch->refusal);
	free(watch->version);
	free(watch);
}
