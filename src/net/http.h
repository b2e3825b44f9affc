/* One HTTP request, on a connection of its own. Redirects are not followed. */
#pragma once

#include <stddef.h>

#include "net/net.h"

struct evbuffer;

struct net_reply {
	int status;          /* HTTP's, or a negative errno */
	const char *problem; /* a sentence, if status is negative */
	int retry_after_s;   /* 0 if the server names no number */
	const char *body;    /* terminated */
	size_t len;
};

struct net_request {
	const char *method; /* GET, POST, PUT, PATCH or DELETE */
	const char *path;   /* NULL for the URL's */
	const char *token;  /* a bearer token; optional, as are the next three */
	const char *accept;
	const char *content_type;
	const void *body;
	size_t len;

	double timeout_s; /* for the whole exchange; 0 for 30 */
	double silence_s; /* with nothing received; 0 for no limit of its own */
	size_t reply_max; /* the most that is held at once, or -EMSGSIZE; 0 for 1 MiB */

	/*
	 * Optional: gets the body of a 200 reply as it arrives, first with nothing in it, and
	 * drains what it has used. A negative errno ends the request with that status. Must not
	 * cancel it.
	 */
	int (*stream)(void *context, struct evbuffer *body);
	/* Called once, never before net_http_start() returns. The call is gone by then. */
	void (*done)(void *context, const struct net_reply *reply);
	void *context;
};

struct net_call;

/* Copies what it needs. NULL if out of memory. */
struct net_call *net_http_start(struct net *net, const struct net_request *request);

/* Before done() only, which is then not called. */
void net_http_cancel(struct net_call *call);
