#pragma once

#include <event2/event.h>
#include <netinet/in.h>
#include <openssl/types.h>

#include "net/net.h"

#define ADDRESSES_MAX 8

struct net {
	struct event_base *base;
	struct evdns_base *dns; /* NULL if the host is an address */
	SSL_CTX *tls;
	struct net_url url;
	char server_name[256];
};

/* The way to the server: its addresses, and how far through them a connection has got. */
struct route {
	char addresses[ADDRESSES_MAX][INET6_ADDRSTRLEN];
	size_t count, next;
	int lookup_error, verify_error;
	struct lookup *lookup;
};

/* Fills the route and activates the event, with no address if the name is unknown. */
void route_find(struct net *net, struct route *route, struct event *found);
void route_cancel(struct route *route);

/* Not connected yet. The route must outlive the handshake. */
struct bufferevent *route_stream(struct net *net, struct route *route);

/* Words a failure: by its DNS or TLS cause if there is one, or else by code. Returns an errno. */
int route_explain(const struct net *net, const struct route *route, struct bufferevent *stream,
		  int code, struct error *error);

int tls_context_new(const struct net_tls *options, SSL_CTX **ret, struct error *error);
SSL *tls_session_new(SSL_CTX *context, const char *server_name, int *verify_error);

static inline struct timeval timeval_of(double seconds)
{
	return (struct timeval){ (time_t)seconds, (long)((seconds - (time_t)seconds) * 1e6) };
}

static inline void timer_start(struct event *timer, double seconds)
{
	const struct timeval delay = timeval_of(seconds);

	event_add(timer, &delay);
}
