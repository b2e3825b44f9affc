/* A bare stream to the server. */
#include <event2/bufferevent_ssl.h>
#include <openssl/ssl.h>

#include "base/cleanup.h"
#include "net/internal.h"

struct net_attempt {
	struct net *net;
	struct route route;
	struct event *step; /* the route is found, or time is up */
	struct bufferevent *stream;
	double timeout_s;
	net_connected *done;
	void *context;
};

void net_connect_cancel(struct net_attempt *attempt)
{
	if (!attempt)
		return;
	route_cancel(&attempt->route);
	if (attempt->stream)
		bufferevent_free(attempt->stream);
	if (attempt->step)
		event_free(attempt->step);
	free(attempt);
}

static void attempt_finish(struct net_attempt *attempt, struct bufferevent *stream,
			   const char *problem)
{
	net_connected *done = attempt->done;
	void *context = attempt->context;

	net_connect_cancel(attempt);
	done(context, stream, problem);
}

static void on_event(struct bufferevent *stream, short what, void *context);

/* Goes on to the next address. code is why the last one failed. */
static void attempt_advance(struct net_attempt *attempt, int code)
{
	struct route *route = &attempt->route;
	struct error error;

	while (route->next < route->count && !route->verify_error) {
		if (attempt->stream)
			bufferevent_free(attempt->stream);
		attempt->stream = route_stream(attempt->net, route);
		code = attempt->stream ? -ECONNREFUSED : -ENOMEM;
		if (!attempt->stream)
			break;
		bufferevent_setcb(attempt->stream, NULL, NULL, on_event, attempt);
		timer_start(attempt->step, attempt->timeout_s);
		if (bufferevent_socket_connect_hostname(attempt->stream, NULL, AF_UNSPEC,
							route->addresses[route->next++],
							attempt->net->url.port) == 0)
			return;
	}
	route_explain(attempt->net, route, attempt->stream, code, &error);
	attempt_finish(attempt, NULL, error.text);
}

static void on_event(struct bufferevent *stream, short what, void *context)
{
	struct net_attempt *attempt = context;

	if (!(what & BEV_EVENT_CONNECTED)) {
		attempt_advance(attempt, -ECONNREFUSED);
		return;
	}
	if (attempt->net->tls)
		SSL_set_app_data(bufferevent_openssl_get_ssl(stream), NULL);
	bufferevent_setcb(stream, NULL, NULL, NULL, NULL);
	attempt_finish(attempt, TAKE_PTR(attempt->stream), NULL);
}

static void on_step(int fd __attribute__((unused)), short what __attribute__((unused)),
		    void *context)
{
	attempt_advance(context, -ETIMEDOUT);
}

struct net_attempt *net_connect(struct net *net, double timeout_s, net_connected *done,
				void *context)
{
	struct net_attempt *attempt = malloc(sizeof(*attempt));

	if (!attempt)
		return NULL;
	*attempt = (struct net_attempt){ .net = net,
					 .step = evtimer_new(net->base, on_step, attempt),
					 .timeout_s = timeout_s,
					 .done = done,
					 .context = context };
	if (!attempt->step) {
		free(attempt);
		return NULL;
	}
	timer_start(attempt->step, timeout_s);
	route_find(net, &attempt->route, attempt->step);
	return attempt;
}
