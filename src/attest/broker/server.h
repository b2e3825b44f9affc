/* What the parts of the server share. */
#pragma once

#include <event2/http.h>
#include <sys/stat.h>

#include "attest/broker/broker.h"
#include "attest/broker/session.h"
#include "attest/broker/store.h"

#define HEADERS_SIZE_MAX 16384
#define ROUTES_MAX 8

struct identity {
	char *certificate, *key; /* paths */
	struct stat seen[2];
	SSL_CTX *context;
};

/* Loads the files if either has changed. Returns 1 if it did. A failure keeps the last context. */
int identity_refresh(struct identity *identity, struct error *error);
void identity_done(struct identity *identity);

struct broker {
	struct broker_options options;
	struct event_base *events;
	struct keystore *store;
	struct identity identity;
	struct peers peers;
	struct sessions sessions;
	EVP_PKEY *token_key; /* new at each start, since sessions end with the process */
	json_t *test_roots;  /* of the policies that an extension has had checked */

	struct evhttp *http;
	struct evconnlistener *listener;
	TAILQ_HEAD(, connection) connections; /* the one whose request began first, first */
	size_t connection_count;

	struct route {
		const char *path;
		broker_handler *handler;
		void *context;
	} routes[ROUTES_MAX];
	size_t route_count;

	uint64_t unrecorded; /* records that the audit log did not take */
	uint64_t ticks;
};

struct broker_request {
	struct broker *broker;
	struct evhttp_request *http;
	struct peer *peer;
	char address[INET6_ADDRSTRLEN];
	struct session *session; /* held; NULL if it names none that is live */
	json_t *body;
};

/* Starts to accept connections. Each request goes to protocol_serve(). */
int listener_start(struct broker *broker, struct error *error);
void listener_tick(struct broker *broker, int64_t now);
void listener_stop(struct broker *broker);

/* Each of these ends the request. The first takes body, which may be NULL. */
void request_answer(struct broker_request *request, int status, json_t *body);
void request_health(struct broker_request *request);
void protocol_serve(struct broker_request *request);
void protocol_attest(struct broker_request *request);
void protocol_resource(struct broker_request *request, const char *path, const char *query);

/* Records a denial, with details, which it takes and which may be NULL, and ends the request. */
void request_deny(struct broker_request *request, const char *event, json_t *details, int status,
		  const char *kind, const char *detail);

/* The same for a fault of the broker's, whose cause the client is not told. */
void request_fail(struct broker_request *request, const char *event, json_t *details,
		  const struct error *error);
