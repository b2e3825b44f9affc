/* A client of one server, over TCP or verified TLS. Nothing here blocks, except net_new(). */
#pragma once

#include "net/url.h"

struct bufferevent;
struct event_base;
struct net;

struct net_tls {
	const char *ca_file; /* with neither this nor ca_pem, the system's CAs */
	const char *ca_pem;
	const char *certificate_pem, *key_pem; /* the client's; optional */
	const char *server_name;               /* to verify instead of the URL's host */
};

/*
 * Reads the CAs, resolv.conf and hosts now, since the process may change its mount namespace
 * afterwards. Makes the process ignore SIGPIPE. tls may be NULL.
 */
int net_new(struct event_base *base, const struct net_url *url, const struct net_tls *tls,
	    struct net **ret, struct error *error);

/* Cancel its connection attempts and requests first. */
void net_free(struct net *net);

struct net_attempt;

/*
 * Called once, never before net_connect() returns. The callee owns the stream, whose handshake is
 * complete. If the stream is NULL, problem says why.
 */
typedef void net_connected(void *context, struct bufferevent *stream, const char *problem);

/* Tries each of the server's addresses for this long. NULL if out of memory. */
struct net_attempt *net_connect(struct net *net, double timeout_s, net_connected *done,
				void *context);

/* Before the callback only, which is then not called. */
void net_connect_cancel(struct net_attempt *attempt);
