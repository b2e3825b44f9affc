/*
 * Connections and their limits. evhttp 2.1 has no hook for a connection's start or end, no cap on
 * their number, and only a time-out that each byte renews. So a record rides on each SSL object and
 * is freed with it, and a connection is ended by shutting its socket, which evhttp then notices.
 */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <string.h>

#include "attest/broker/server.h"
#include "base/clock.h"

#define BACKLOG 512

DEFINE_CLEANUP(struct addrinfo *, freeaddrinfo)

struct connection {
	struct broker *broker;
	struct bufferevent *stream;
	struct event *accepted;
	struct peer *peer; /* NULL unless it is admitted and not yet ended */
	char address[INET6_ADDRSTRLEN];
	int fd;
	int64_t deadline;
	bool has_asked; /* so that its end may be that of an idle client, and no refusal */
	TAILQ_ENTRY(connection) link;
};

static int connection_index = -1;

static void connection_forget(struct connection *connection)
{
	if (!connection->peer)
		return;
	TAKE_PTR(connection->peer)->held[HOLD_CONNECTIONS]--;
	TAILQ_REMOVE(&connection->broker->connections, connection, link);
	connection->broker->connection_count--;
}

static void connection_cut(struct connection *connection)
{
	if (!connection->peer)
		return;
	connection->peer->refused += !connection->has_asked;
	connection_forget(connection);
	shutdown(connection->fd, SHUT_RDWR);
}

/* Called just before libevent closes the socket, so a listed connection's is always its own. */
static void on_ssl_free(void *ssl, void *data, CRYPTO_EX_DATA *all, int index, long number,
			void *pointer)
{
	struct connection *connection = data;

	(void)ssl, (void)all, (void)index, (void)number, (void)pointer;
	if (!connection)
		return;
	connection_forget(connection);
	if (connection->accepted)
		event_free(connection->accepted);
	free(connection);
}

static void deadline_start(struct connection *connection)
{
	connection->deadline = deadline_after(connection->broker->options.request_s);
	TAILQ_INSERT_TAIL(&connection->broker->connections, connection, link);
}

/* A full server takes a place from the address that has most, so a newcomer always gets in. */
static void connections_evict(struct broker *broker)
{
	const struct peer *peer = peer_greediest(&broker->peers, HOLD_CONNECTIONS);
	struct connection *connection;

	TAILQ_FOREACH(connection, &broker->connections, link)
	{
		if (connection->peer == peer) {
			connection_cut(connection);
			return;
		}
	}
}

/* Runs once evhttp has given the stream its socket, and before the handshake. */
static void on_accepted(int unused, short what, void *context)
{
	struct connection *connection = context;
	struct broker *broker = connection->broker;
	const int64_t now = clock_ns(CLOCK_MONOTONIC);
	struct sockaddr_storage storage = {};
	struct sockaddr *address = (struct sockaddr *)&storage;
	socklen_t len = sizeof(storage);
	struct peer *peer;

	(void)unused, (void)what;
	connection->fd = bufferevent_getfd(connection->stream);
	if (getpeername(connection->fd, address, &len) < 0 ||
	    getnameinfo(address, len, connection->address, sizeof(connection->address), NULL, 0,
			NI_NUMERICHOST) != 0 ||
	    !(peer = peer_find(&broker->peers, address, now)) ||
	    !peer_admit(&broker->peers, peer, ALLOW_CONNECTIONS, now)) {
		shutdown(connection->fd, SHUT_RDWR);
		return;
	}
	if (broker->connection_count >= broker->options.connections_max)
		connections_evict(broker);
	setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	connection->peer = peer;
	peer->held[HOLD_CONNECTIONS]++;
	broker->connection_count++;
	deadline_start(connection);
}

/* Bounds what evhttp does not: a chunk's size line that never ends, and requests sent ahead. */
static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
	struct connection *connection = context;
	const size_t size_max = connection->broker->options.body_max + 4UL * HEADERS_SIZE_MAX;

	if (change->n_added && evbuffer_get_length(input) > size_max)
		connection_cut(connection);
}

/* After NULL evhttp makes a stream without TLS, which on_request() does not serve. */
static struct bufferevent *on_connection(struct event_base *events, void *context)
{
	struct broker *broker = context;
	cleanup_free struct connection *unowned = calloc(1, sizeof(*unowned));
	SSL *ssl = unowned ? SSL_new(broker->identity.context) : NULL;
	struct connection *connection;
	struct bufferevent *stream;

	if (!ssl || !SSL_set_ex_data(ssl, connection_index, unowned)) {
		SSL_free(ssl);
		return NULL;
	}
	connection = TAKE_PTR(unowned);
	connection->broker = broker;
	connection->accepted = event_new(events, -1, 0, on_accepted, connection);
	if (!connection->accepted) {
		SSL_free(ssl);
		return NULL;
	}
	stream = bufferevent_openssl_socket_new(events, -1, ssl, BUFFEREVENT_SSL_ACCEPTING,
						BEV_OPT_CLOSE_ON_FREE);
	if (!stream)
		return NULL;
	connection->stream = stream;
	bufferevent_openssl_set_allow_dirty_shutdown(stream, 1);
	evbuffer_add_cb(bufferevent_get_input(stream), on_input, connection);
	event_active(connection->accepted, 0, 0);
	return stream;
}

static void request_serve(struct connection *connection, struct broker_request *request)
{
	struct broker *broker = connection->broker;
	struct peer *peer = connection->peer;
	const int64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	const bool health = strcmp(evhttp_request_get_uri(request->http), "/healthz") == 0;

	TAILQ_REMOVE(&broker->connections, connection, link);
	deadline_start(connection);
	request->peer = peer;
	peer->held[HOLD_REQUESTS]++;
	memcpy(request->address, connection->address, sizeof(request->address));

	/* A probe may share its address with a busy client. It pays with a connection instead. */
	if (health ||
	    !peer_admit(&broker->peers, peer, ALLOW_REQUESTS, clock_ns(CLOCK_MONOTONIC))) {
		struct evkeyvalq *headers = evhttp_request_get_output_headers(request->http);

		evhttp_add_header(headers, "Connection", "close");
		if (health) {
			request_health(request);
		} else {
			evhttp_add_header(headers, "Retry-After", "1");
			broker_refuse(request, 429, "TooManyRequests",
				      "this address has sent too many requests");
		}
	} else {
		protocol_serve(request);
	}
	peer_charge(peer, clock_ns(CLOCK_THREAD_CPUTIME_ID) - began);
}

static void on_request(struct evhttp_request *http, void *broker)
{
	SSL *ssl = bufferevent_openssl_get_ssl(
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(http)));
	struct connection *connection = ssl ? SSL_get_ex_data(ssl, connection_index) : NULL;
	struct broker_request *request =
		connection && connection->peer ? malloc(sizeof(*request)) : NULL;

	if (!request) {
		evhttp_send_error(http, HTTP_SERVUNAVAIL, NULL);
		return;
	}
	*request = (struct broker_request){ .broker = broker, .http = http };
	connection->has_asked = true;
	request_serve(connection, request);
}

void request_answer(struct broker_request *request, int status, json_t *body)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request->http);
	cleanup_free char *text = json_dumps(body, JSON_COMPACT);

	/* libevent would take what a verifier left in the queue for a failure of TLS. */
	ERR_clear_error();
	evhttp_add_header(headers, "Content-Type", "application/json");
	evhttp_add_header(headers, "Cache-Control", "no-store");
	if (!text)
		status = HTTP_INTERNAL;
	else if (evhttp_request_get_command(request->http) != EVHTTP_REQ_HEAD)
		evbuffer_add(evhttp_request_get_output_buffer(request->http), text, strlen(text));
	evhttp_send_reply(request->http, status, NULL, NULL);
	request->peer->held[HOLD_REQUESTS]--;
	session_release(request->session);
	json_decref(request->body);
	json_decref(body);
	free(request);
}

/* Out of descriptors, accept() would fail in a tight loop. The next tick resumes it. */
static void on_accept_error(struct evconnlistener *listener, void *context)
{
	(void)context;
	log_line("cannot accept a connection: %m");
	evconnlistener_disable(listener);
}

static void address_announce(const struct broker *broker)
{
	const char *address = broker->options.address;
	const bool v6 = strchr(address, ':');
	struct sockaddr_in6 bound = {}; /* the port is at the same place in both families */
	socklen_t len = sizeof(bound);

	getsockname(evconnlistener_get_fd(broker->listener), (struct sockaddr *)&bound, &len);
	log_line("serving a %s store on https://%s%s%s:%u",
		 broker->store->test ? "TEST" : "production", v6 ? "[" : "", address, v6 ? "]" : "",
		 ntohs(bound.sin6_port));
}

int listener_start(struct broker *broker, struct error *error)
{
	const struct addrinfo hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };
	const struct broker_options *options = &broker->options;
	CLEANUP(freeaddrinfop) struct addrinfo *address = NULL;
	char port[8];

	snprintf(port, sizeof(port), "%u", options->port);
	if (getaddrinfo(options->address, port, &hints, &address) != 0)
		return error_set(error, -EINVAL, "%s is not an IP address", options->address);
	if (connection_index < 0)
		connection_index = SSL_get_ex_new_index(0, NULL, NULL, NULL, on_ssl_free);
	broker->http = evhttp_new(broker->events);
	if (!broker->http || connection_index < 0)
		return error_set(error, -ENOMEM, "cannot listen: %m");
	broker->listener = evconnlistener_new_bind(broker->events, NULL, NULL,
						   LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC |
							   LEV_OPT_REUSEABLE,
						   BACKLOG, address->ai_addr, address->ai_addrlen);
	if (!broker->listener)
		return error_set(error, -errno, "cannot listen on %s port %s: %m", options->address,
				 port);
	if (!evhttp_bind_listener(broker->http, broker->listener)) {
		evconnlistener_free(broker->listener);
		return error_set(error, -ENOMEM, "cannot listen: %m");
	}
	evconnlistener_set_error_cb(broker->listener, on_accept_error);
	evhttp_set_max_headers_size(broker->http, HEADERS_SIZE_MAX);
	evhttp_set_max_body_size(broker->http, options->body_max);
	evhttp_set_timeout(broker->http, (int)options->request_s + 2);
	evhttp_set_bevcb(broker->http, on_connection, broker);
	evhttp_set_gencb(broker->http, on_request, broker);
	address_announce(broker);
	return 0;
}

void listener_tick(struct broker *broker, int64_t now)
{
	struct connection *oldest;

	while ((oldest = TAILQ_FIRST(&broker->connections)) && oldest->deadline <= now)
		connection_cut(oldest);
	evconnlistener_enable(broker->listener);
}

void listener_stop(struct broker *broker)
{
	if (!broker->http)
		return;
	evhttp_free(TAKE_PTR(broker->http));
	/* Streams are freed by the loop. */
	event_base_loop(broker->events, EVLOOP_NONBLOCK);
}
