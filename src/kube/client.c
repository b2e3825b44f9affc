#include "kube/client.h"

#include <event2/event.h>
#include <fcntl.h>
#include <string.h>

#include "kube/config.h"
#include "kube/decode.h"

#define RUNNING_MAX 8 /* each has a connection and may hold KUBE_REPLY_MAX */
#define BLANKS " \t\r\n"
#define BOM "\xef\xbb\xbf"

struct kube_call {
	TAILQ_ENTRY(kube_call) link;
	struct kube *kube;
	struct net_call *call;
	char *method, *path, *content_type, *body;
	bool incomplete;
	kube_done *done;
	void *context;
};

DEFINE_CLEANUP(struct kube *, kube_free)

static int token_set(struct kube *kube, const char *text)
{
	size_t len;
	char *token;

	text += strncmp(text, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
	text += strspn(text, BLANKS);
	len = strcspn(text, BLANKS);
	if (!len || text[len + strspn(text + len, BLANKS)])
		return -EINVAL;
	token = strndup(text, len);
	if (!token)
		return -ENOMEM;
	free(kube->token);
	kube->token = token;
	return 0;
}

/* If the file is missing or empty for a moment, the last token stays. */
static int token_refresh(struct kube *kube)
{
	cleanup_free char *text = NULL;
	int r = kube->token_name ? kube_config_read(kube->token_dir, kube->token_name, &text) : 0;

	return text ? token_set(kube, text) : r;
}

static int token_open(struct kube *kube, const struct kube_credential *token, struct error *error)
{
	cleanup_free char *folder = NULL;
	int r = token->data ? token_set(kube, token->data) : 0;

	if (r < 0)
		return error_set(error, r, "the token is not one word");
	if (!token->file)
		return 0;
	folder = strndup(token->file, basename(token->file) - token->file);
	kube->token_name = strdup(basename(token->file));
	if (!folder || !kube->token_name)
		return error_set(error, -ENOMEM, "%m");
	kube->token_dir = open(*folder ? folder : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
	r = kube->token_dir < 0 ? -errno : token_refresh(kube);
	if (r == -EINVAL && !kube->token)
		return error_set(error, r, "%s does not hold a token", token->file);
	return kube->token ? 0 : error_set(error, r, "cannot read %s: %m", token->file);
}

struct net_call *kube_call_start(struct kube *kube, struct net_request request)
{
	cleanup_free char *path = NULL;

	if (asprintf(&path, "%s%s", kube->prefix, request.path) < 0)
		return NULL;
	token_refresh(kube);
	request.path = path;
	request.token = kube->token;
	request.accept = "application/json";
	request.timeout_s = request.timeout_s > 0 ? request.timeout_s : kube->timing.request_s;
	request.reply_max = KUBE_REPLY_MAX;
	return net_http_start(kube->net, &request);
}

static void call_end(struct kube_call *call, int status, const json_t *reply)
{
	if (call->done)
		call->done(call->context, status, reply);
	free(call->method);
	free(call->path);
	free(call->content_type);
	free(call->body);
	free(call);
}

static void on_reply(void *context, const struct net_reply *reply)
{
	cleanup_json json_t *body = reply->status < 0 ? json_pack("{ss}", "message", reply->problem)
						      : kube_decode(reply->body, reply->len);
	struct kube_call *call = context;
	struct kube *kube = call->kube;

	TAILQ_REMOVE(&kube->running, call, link);
	kube->running_count--;
	event_active(kube->dispatch, EV_READ, 0);
	call_end(call, reply->status, body);
}

static void on_dispatch(int fd __attribute__((unused)), short what __attribute__((unused)),
			void *context)
{
	struct kube *kube = context;
	struct kube_call *call;

	while (kube->running_count < RUNNING_MAX && (call = TAILQ_FIRST(&kube->waiting))) {
		const struct net_request request = {
			.method = call->method,
			.path = call->path,
			.content_type = call->body ? call->content_type : NULL,
			.body = call->body,
			.len = call->body ? strlen(call->body) : 0,
			.done = on_reply,
			.context = call,
		};

		TAILQ_REMOVE(&kube->waiting, call, link);
		call->call = call->incomplete ? NULL : kube_call_start(kube, request);
		if (!call->call) {
			call_end(call, -ENOMEM, NULL);
			continue;
		}
		TAILQ_INSERT_TAIL(&kube->running, call, link);
		kube->running_count++;
	}
}

void kube_request(struct kube *kube, const char *method, const char *path, const char *content_type,
		  json_t *body, kube_done *done, void *context)
{
	struct kube_call *call = malloc(sizeof(*call));
	cleanup_json json_t *taken = body;

	if (!call) /* there is nowhere to keep the callback, and its caller would wait for ever */
		abort();
	*call = (struct kube_call){ .kube = kube,
				    .method = strdup(method),
				    .path = strdup(path),
				    .content_type = strdup(content_type ?: "application/json"),
				    .body = taken ? json_dumps(taken, JSON_COMPACT) : NULL,
				    .done = done,
				    .context = context };
	call->incomplete =
		!call->method || !call->path || !call->content_type || (taken && !call->body);
	TAILQ_INSERT_TAIL(&kube->waiting, call, link);
	event_active(kube->dispatch, EV_READ, 0);
}

int kube_new(struct event_base *base, const struct kube_options *options, struct kube **ret,
	     struct error *error)
{
	CLEANUP(kube_freep) struct kube *kube = malloc(sizeof(*kube));
	CLEANUP(kube_config_free) struct kube_config config = {};
	struct error cause;
	int r;

	if (!kube)
		return error_set(error, -ENOMEM, "%m");
	/* The API server sends a bookmark each minute, so a longer silence is a dead connection. */
	*kube = (struct kube){
		.base = base,
		.timing = { .request_s = 30,
			    .silence_s = 90,
			    .backoff_min_s = 0.5,
			    .backoff_max_s = 15 },
		.token_dir = -EBADF,
	};
	TAILQ_INIT(&kube->waiting);
	TAILQ_INIT(&kube->running);

	r = options->kubeconfig ? kube_config_load(options->kubeconfig, &config, error)
				: kube_config_in_cluster(options->service_account, &config, error);
	if (r < 0)
		return r;

	const struct net_tls tls = { .ca_pem = config.ca.data,
				     .certificate_pem = config.certificate.data,
				     .key_pem = config.key.data,
				     .server_name = config.server_name };

	if ((r = token_open(kube, &config.token, &cause)) < 0 ||
	    (r = net_new(base, &config.url, &tls, &kube->net, &cause)) < 0)
		return error_set(error, r, "%s: %s", options->kubeconfig ?: "the service account",
				 cause.text);
	kube->prefix = strdup(config.url.path);
	kube->node = strdup(options->node ?: "");
	kube->dispatch = evtimer_new(base, on_dispatch, kube);
	if (!kube->prefix || !kube->node || !kube->dispatch)
		return error_set(error, -ENOMEM, "%m");
	*ret = TAKE_PTR(kube);
	return 0;
}

void kube_free(struct kube *kube)
{
	struct kube_call *call;

	if (!kube)
		return;
	pod_watch_free(TAKE_PTR(kube->watch));
	TAILQ_CONCAT(&kube->running, &kube->waiting, link);
	while ((call = TAILQ_FIRST(&kube->running))) {
		TAILQ_REMOVE(&kube->running, call, link);
		net_http_cancel(call->call);
		call_end(call, -ECANCELED, NULL);
		TAILQ_CONCAT(&kube->running, &kube->waiting,
			     link); /* what the callback asked for */
	}
	if (kube->dispatch)
		event_free(kube->dispatch);
	net_free(kube->net);
	closep(&kube->token_dir);
	free(kube->token_name);
	free(kube->token);
	free(kube->prefix);
	free(kube->node);
	free(kube);
}
