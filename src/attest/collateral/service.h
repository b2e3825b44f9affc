/* One of the vendors' HTTP services. libcurl, since a data centre reaches them through a proxy. */
#pragma once

#include "attest/evidence/bytes.h"

struct service {
	const char *url;     /* the base, which never comes from evidence */
	const char *ca_file; /* NULL for the system's CAs */
	const char *token;   /* a bearer token; optional */
	double timeout_s;    /* for one attempt */
	double retry_s;      /* no attempt at a file starts later than this after the first */
	bool given_up;       /* later requests then fail at once, and do not each wait again */
};

struct service_request {
	const char *path;
	struct bytes ocsp;  /* if it has data, it is posted */
	const char *header; /* a URL-encoded header to return; optional */
};

/* Starts as all zeroes. A NUL follows each. */
struct service_reply {
	struct bytes body, header;
	bool fetched; /* as against read from the store */
};

void service_reply_done(struct service_reply *reply);
#define cleanup_service_reply CLEANUP(service_reply_done)

/* Whether the URL is one to use, with this token. */
int service_check(const struct service *service, struct error *error);

/* Tries again after a failure that may pass. Succeeds only for status 200; follows no redirect. */
int service_ask(struct service *service, const struct service_request *request,
		struct service_reply *ret, struct error *error);
