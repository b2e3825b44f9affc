/*
 * evhttp calls back from inside its own functions, where its connection must not be freed. So its
 * callbacks only record the outcome, and an event of ours acts on it.
 */
#include "net/http.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <string.h>

#include "base/cleanup.h"
#include "net/internal.h"

#define TIMEOUT_S 30
#define NEXT_ADDRESS_S 5 /* how long one address may keep the others waiting */
#define REPLY_MAX (1 << 20)
#define HEADERS_MAX (64 << 10)
#define RETRY_AFTER_MAX_S 3600

struct net_call {
	struct net *net;
	struct net_request request; /* owns its strings and body */
	struct route route;
	struct event *step, *deadline, *silence;
	struct evhttp_connection *connection;
	struct evbuffer *body;
	bool sent, streaming;
	int status; /* 0 until there is an outcome */
	int retry_after_s;
};

static void call_settle(struct net_call *call, int status)
{
	if (call->status)
		return;
	call->status = status;
	event_active(call->step, EV_READ, 0);
}

static void silence_restart(struct net_call *call)
{
	if (call->request.silence_s > 0)
		timer_start(call->silence, call->request.silence_s);
	else
		event_del(call->silence);
}

/* evhttp holds a whole chunk back, and its own limit would add up the chunks of a stream. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
	struct net_call *call = context;

	if (change->n_added)
		silence_restart(call);
	if (evbuffer_get_length(input) > call->request.reply_max + HEADERS_MAX)
		call_settle(call, -EMSGSIZE);
}

/* evhttp writes the request once it is connected. From then on no other address may get it. */
static void on_output(struct evbuffer *output __attribute__((unused)),
		      const struct evbuffer_cb_info *change, void *context)
{
	struct net_call *call = context;

	if (change->n_added && !call->sent) {
		call->sent = true;
		silence_restart(call);
	}
}

static void body_grew(struct net_call *call)
{
	int r = call->streaming ? call->request.stream(call->request.context, call->body) : 0;

	if (r < 0 || evbuffer_get_length(call->body) > call->request.reply_max)
		call_settle(call, r < 0 ? r : -EMSGSIZE);
}

static int on_headers(struct evhttp_request *request, void *context)
{
	const char *wait =
		evhttp_find_header(evhttp_request_get_input_headers(request), "Retry-After");
	long seconds = wait ? strtol(wait, NULL, 10) : 0;
	struct net_call *call = context;

	call->retry_after_s = seconds < 0                   ? 0
			      : seconds > RETRY_AFTER_MAX_S ? RETRY_AFTER_MAX_S
							    : (int)seconds;
	call->streaming =
		call->request.stream && evhttp_request_get_response_code(request) == HTTP_OK;
	if (!call->status)
		body_grew(call);
	return 0;
}

static void on_chunk(struct evhttp_request *request, void *context)
{
	struct net_call *call = context;

	if (call->status)
		return;
	evbuffer_add_buffer(call->body, evhttp_request_get_input_buffer(request));
	body_grew(call);
}

static void on_error(enum evhttp_request_error cause, void *context)
{
	if (cause == EVREQ_HTTP_INVALID_HEADER || cause == EVREQ_HTTP_DATA_TOO_LONG)
		call_settle(context, -EBADMSG);
}

static void on_done(struct evhttp_request *request, void *context)
{
	int status = request ? evhttp_request_get_response_code(request) : 0;
	struct net_call *call = context;

	if (status > 0)
		call_settle(call, status);
	else
		call_settle(call, call->sent ? -ECONNRESET : -ECONNREFUSED);
}

static struct bufferevent *call_stream(const struct net_call *call)
{
	return call->connection ? evhttp_connection_get_bufferevent(call->connection) : NULL;
}

static void call_disconnect(struct net_call *call)
{
	struct bufferevent *stream = call_stream(call);

	if (!stream)
		return;
	evbuffer_remove_cb(bufferevent_get_input(stream), on_input, call);
	evbuffer_remove_cb(bufferevent_get_output(stream), on_output, call);
	evhttp_connection_free(TAKE_PTR(call->connection));
}

static int method_find(const char *name)
{
	static const struct {
		const char *name;
		enum evhttp_cmd_type type;
	} methods[] = { { "GET", EVHTTP_REQ_GET },
			{ "POST", EVHTTP_REQ_POST },
			{ "PUT", EVHTTP_REQ_PUT },
			{ "PATCH", EVHTTP_REQ_PATCH },
			{ "DELETE", EVHTTP_REQ_DELETE } };

	for (size_t i = 0; i < ARRAY_SIZE(methods); i++)
		if (strcmp(name, methods[i].name) == 0)
			return methods[i].type;
	return -EINVAL;
}

/* evhttp lets a line break through, in the path and in a folded header. */
static bool is_printable(const char *text, char lowest)
{
	for (; text && *text; text++)
		if (*text < lowest || *text > '~')
			return false;
	return true;
}

static bool request_is_valid(const struct net_request *request)
{
	return method_find(request->method) >= 0 && *request->path == '/' &&
	       is_printable(request->path, '!') && is_printable(request->token, ' ') &&
	       is_printable(request->accept, ' ') && is_printable(request->content_type, ' ');
}

static int request_fill(const struct net_call *call, struct evhttp_request *out)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(out);
	const struct net_request *request = &call->request;
	char *bearer = NULL, length[24];
	int failed = 0;

	if (request->token && asprintf(&bearer, "Bearer %s", request->token) < 0)
		return -ENOMEM;
	snprintf(length, sizeof(length), "%zu", request->len);

	const char *const fields[][2] = {
		{ "Host", call->net->url.authority },
		{ "User-Agent", "gpuguard" },
		{ "Connection", "close" },
		{ "Authorization", bearer },
		{ "Accept", request->accept },
		{ "Content-Type", request->content_type },
		{ "Content-Length", request->len ? length : NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		failed |= fields[i][1] && evhttp_add_header(headers, fields[i][0], fields[i][1]);
	free(bearer);
	failed |= request->len &&
		  evbuffer_add(evhttp_request_get_output_buffer(out), request->body, request->len);
	return failed ? -ENOMEM : 0;
}

static int call_connect(struct net_call *call)
{
	struct bufferevent *stream = route_stream(call->net, &call->route);
	const char *address = call->route.addresses[call->route.next++];
	struct evhttp_request *request;

	if (!stream)
		return -ENOMEM;
	call->connection = evhttp_connection_base_bufferevent_new(call->net->base, NULL, stream,
								  address, call->net->url.port);
	if (!call->connection || !evbuffer_add_cb(bufferevent_get_input(stream), on_input, call) ||
	    !evbuffer_add_cb(bufferevent_get_output(stream), on_output, call))
		return -ENOMEM;
	evhttp_connection_set_max_headers_size(call->connection, HEADERS_MAX);
	evhttp_connection_set_timeout(call->connection, (int)call->request.timeout_s + 1);
	if (call->route.next < call->route.count)
		timer_start(call->silence, NEXT_ADDRESS_S);
	else
		silence_restart(call);

	request = evhttp_request_new(on_done, call);
	if (!request)
		return -ENOMEM;
	if (request_fill(call, request) < 0) {
		evhttp_request_free(request);
		return -ENOMEM;
	}
	evhttp_request_set_header_cb(request, on_headers);
	evhttp_request_set_chunked_cb(request, on_chunk);
	evhttp_request_set_error_cb(request, on_error);
	return evhttp_make_request(call->connection, request, method_find(call->request.method),
				   call->request.path) < 0
		       ? -ECONNREFUSED
		       : 0;
}

static void call_finish(struct net_call *call)
{
	struct net_reply reply = { call->status, NULL, call->retry_after_s, "", 0 };
	const struct net_request request = call->request;
	struct evbuffer *body = TAKE_PTR(call->body);
	struct error error;

	if (reply.status < 0) {
		reply.status = route_explain(call->net, &call->route, call_stream(call),
					     reply.status, &error);
		reply.problem = error.text;
	} else if (evbuffer_add(body, "", 1) == 0 && evbuffer_pullup(body, -1)) {
		reply.body = (const char *)evbuffer_pullup(body, -1);
		reply.len = evbuffer_get_length(body) - 1;
	}
	net_http_cancel(call);
	request.done(request.context, &reply);
	evbuffer_free(body);
}

/* The route is found, or an address has an outcome. */
static void on_step(int fd __attribute__((unused)), short what __attribute__((unused)),
		    void *context)
{
	struct net_call *call = context;
	int r;

	if (call->sent || call->route.verify_error || call->route.next == call->route.count) {
		call->status = call->status ?: -EHOSTUNREACH;
		call_finish(call);
		return;
	}
	call_disconnect(call);
	call->status = 0;
	r = call_connect(call);
	if (r < 0)
		call_settle(call, r);
}

static void on_silence(int fd __attribute__((unused)), short what __attribute__((unused)),
		       void *context)
{
	call_settle(context, -ETIMEDOUT);
}

static void on_deadline(int fd __attribute__((unused)), short what __attribute__((unused)),
			void *context)
{
	struct net_call *call = context;

	call->status = call->status ?: -ETIMEDOUT;
	call_finish(call);
}

static void *copy(const void *bytes, size_t len, bool *failed)
{
	void *own = bytes ? malloc(len + 1) : NULL;

	*failed |= bytes && !own;
	return own ? memcpy(own, bytes, len) : NULL;
}

static char *copy_text(const char *text, bool *failed)
{
	return copy(text, text ? strlen(text) + 1 : 0, failed);
}

struct net_call *net_http_start(struct net *net, const struct net_request *request)
{
	struct net_call *call = calloc(1, sizeof(*call));
	bool failed = false;

	if (!call)
		return NULL;
	call->net = net;
	call->request = *request;
	call->request.method = copy_text(request->method ?: "GET", &failed);
	call->request.path = copy_text(request->path ?: net->url.path, &failed);
	call->request.token = copy_text(request->token, &failed);
	call->request.accept = copy_text(request->accept, &failed);
	call->request.content_type = copy_text(request->content_type, &failed);
	call->request.body = copy(request->body, request->len, &failed);
	call->request.timeout_s = request->timeout_s > 0 ? request->timeout_s : TIMEOUT_S;
	call->request.reply_max = request->reply_max ?: REPLY_MAX;
	call->step = evtimer_new(net->base, on_step, call);
	call->deadline = evtimer_new(net->base, on_deadline, call);
	call->silence = evtimer_new(net->base, on_silence, call);
	call->body = evbuffer_new();
	if (failed || !call->step || !call->deadline || !call->silence || !call->body) {
		net_http_cancel(call);
		return NULL;
	}

	timer_start(call->deadline, call->request.timeout_s);
	if (request_is_valid(&call->request))
		route_find(net, &call->route, call->step);
	else
		call_settle(call, -EINVAL);
	return call;
}

void net_http_cancel(struct net_call *call)
{
	if (!call)
		return;

	const struct net_request *request = &call->request;
	const void *copies[] = { request->method, request->path,         request->token,
				 request->accept, request->content_type, request->body };
	struct event *events[] = { call->step, call->deadline, call->silence };

	route_cancel(&call->route);
	call_disconnect(call);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		if (events[i])
			event_free(events[i]);
	for (size_t i = 0; i < ARRAY_SIZE(copies); i++)
		free((void *)copies[i]);
	if (call->body)
		evbuffer_free(call->body);
	free(call);
}
