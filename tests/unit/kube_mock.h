/* A scripted HTTPS server on loopback, in the test's own event loop, and certificates for it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <arpa/inet.h>
#include <cmocka.h>
#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "kube_support.h"

#define STEPS_MAX 64
#define NAMES "IP:127.0.0.1,DNS:localhost,DNS:kubernetes.test"

enum ending {
	END,  /* a complete reply */
	CUT,  /* the connection closes before the last chunk */
	HOLD, /* it stays open and silent */
};

/* The reply to one request. After the last, the server is silent. */
struct step {
	int status; /* 0: the body is the whole reply */
	const char *body;
	enum ending ending;
	size_t chunk; /* 0 for 4096 */
	const char *header;
};

struct identity {
	EVP_PKEY *key;
	X509 *certificate;
};

static struct mock {
	struct event_base *base;
	struct evconnlistener *listener;
	SSL_CTX *tls;
	struct identity authority;
	int port;
	const struct step *steps;
	size_t step_count, request_count, stream_count;
	char *requests[STEPS_MAX];
	int64_t times[STEPS_MAX];
	struct bufferevent *streams[STEPS_MAX];
} mock;

static inline void extension_add(X509 *certificate, int nid, const char *value)
{
	X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, nid, value);

	assert_true(X509_add_ext(certificate, extension, -1));
	X509_EXTENSION_free(extension);
}

/* With no issuer, a CA. */
static inline struct identity identity_new(const struct identity *issuer, const char *names,
					   long lifetime_s)
{
	struct identity own = { EVP_EC_gen("P-256"), X509_new() };

	X509_set_version(own.certificate, X509_VERSION_3);
	X509_gmtime_adj(X509_getm_notBefore(own.certificate), -3600);
	X509_gmtime_adj(X509_getm_notAfter(own.certificate), lifetime_s);
	X509_set_pubkey(own.certificate, own.key);
	X509_NAME_add_entry_by_txt(X509_get_subject_name(own.certificate), "CN", MBSTRING_ASC,
				   (const unsigned char *)(issuer ? "leaf" : "CA"), -1, -1, 0);
	extension_add(own.certificate, issuer ? NID_subject_alt_name : NID_basic_constraints,
		      issuer ? names : "critical,CA:TRUE");
	issuer = issuer ?: &own;
	X509_set_issuer_name(own.certificate, X509_get_subject_name(issuer->certificate));
	assert_true(X509_sign(own.certificate, issuer->key, EVP_sha256()));
	return own;
}

static inline void identity_free(struct identity *identity)
{
	EVP_PKEY_free(identity->key);
	X509_free(identity->certificate);
}

/* As NAME.crt and NAME.key in the test's folder. */
static inline void identity_save(const struct identity *identity, const char *name)
{
	cleanup_fclose FILE *certificate = fopen(text_of("%s/%s.crt", folder, name), "w");
	cleanup_fclose FILE *key = fopen(text_of("%s/%s.key", folder, name), "w");

	assert_true(PEM_write_X509(certificate, identity->certificate));
	assert_true(PEM_write_PrivateKey(key, identity->key, NULL, NULL, 0, NULL, NULL));
}

static inline void mock_present(const struct identity *issuer, const char *names, long lifetime_s)
{
	CLEANUP(identity_free) struct identity server = identity_new(issuer, names, lifetime_s);

	assert_true(SSL_CTX_use_certificate(mock.tls, server.certificate));
	assert_true(SSL_CTX_use_PrivateKey(mock.tls, server.key));
}

static inline void mock_close(struct bufferevent *stream, void *slot)
{
	bufferevent_free(stream);
	*(struct bufferevent **)slot = NULL;
}

static inline void mock_on_event(struct bufferevent *stream, short what, void *slot)
{
	if (!(what & BEV_EVENT_CONNECTED))
		mock_close(stream, slot);
}

static inline void mock_reply(struct evbuffer *out, const struct step *step)
{
	const size_t len = strlen(step->body), chunk = step->chunk ?: 4096;

	if (!step->status) {
		evbuffer_add(out, step->body, len);
		return;
	}
	evbuffer_add_printf(out, "HTTP/1.1 %d Mock\r\nTransfer-Encoding: chunked\r\n%s\r\n",
			    step->status, step->header ?: "");
	for (size_t at = 0; at < len; at += chunk) {
		size_t size = len - at < chunk ? len - at : chunk;

		evbuffer_add_printf(out, "%zx\r\n", size);
		evbuffer_add(out, step->body + at, size);
		evbuffer_add(out, "\r\n", 2);
	}
	if (step->ending == END)
		evbuffer_add_printf(out, "0\r\n\r\n");
}

static inline void mock_on_read(struct bufferevent *stream, void *slot)
{
	struct evbuffer *in = bufferevent_get_input(stream);
	cleanup_free char *text = strndup((char *)evbuffer_pullup(in, -1), evbuffer_get_length(in));
	const char *end = strstr(text, "\r\n\r\n"), *length = strstr(text, "Content-Length: ");
	const size_t i = mock.request_count;

	if (!end || (length && strlen(end + 4) < strtoul(length + 16, NULL, 10)))
		return;
	mock.times[i] = clock_ns(CLOCK_MONOTONIC);
	mock.requests[mock.request_count++] = TAKE_PTR(text);
	if (i >= mock.step_count)
		return;
	bufferevent_setcb(stream, NULL, mock.steps[i].ending == HOLD ? NULL : mock_close,
			  mock_on_event, slot);
	mock_reply(bufferevent_get_output(stream), &mock.steps[i]);
}

static inline void mock_on_accept(struct evconnlistener *listener __attribute__((unused)), int fd,
				  struct sockaddr *address __attribute__((unused)),
				  int len __attribute__((unused)),
				  void *context __attribute__((unused)))
{
	struct bufferevent **slot = &mock.streams[mock.stream_count++];

	assert_true(mock.stream_count <= STEPS_MAX);
	*slot = mock.tls ? bufferevent_openssl_socket_new(
				   mock.base, fd, SSL_new(mock.tls), BUFFEREVENT_SSL_ACCEPTING,
				   BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS)
			 : bufferevent_socket_new(mock.base, fd, BEV_OPT_CLOSE_ON_FREE);
	bufferevent_setcb(*slot, mock_on_read, NULL, mock_on_event, slot);
	bufferevent_enable(*slot, EV_READ);
}

static inline void mock_listen(void)
{
	struct sockaddr_in address = { AF_INET, htons(mock.port), { htonl(INADDR_LOOPBACK) }, {} };
	socklen_t len = sizeof(address);

	mock.listener = evconnlistener_new_bind(mock.base, mock_on_accept, NULL,
						LEV_OPT_CLOSE_ON_FREE | LEV_OPT_REUSEABLE, -1,
						(struct sockaddr *)&address, sizeof(address));
	assert_non_null(mock.listener);
	getsockname(evconnlistener_get_fd(mock.listener), (struct sockaddr *)&address, &len);
	mock.port = ntohs(address.sin_port);
}

/* Drops every connection and refuses new ones. */
static inline void mock_stop(void)
{
	evconnlistener_disable(mock.listener);
	shutdown(evconnlistener_get_fd(mock.listener), SHUT_RDWR);
	for (size_t i = 0; i < mock.stream_count; i++)
		if (mock.streams[i])
			mock_close(mock.streams[i], &mock.streams[i]);
}

static inline void mock_resume(void)
{
	evconnlistener_free(mock.listener);
	mock_listen();
}

#define SCRIPT(...)                                   \
	const struct step script[] = { __VA_ARGS__ }; \
	mock.steps = script;                          \
	mock.step_count = ARRAY_SIZE(script)

#define assert_request(i, part) assert_contains(mock.requests[i], part)

static inline int mock_setup(void **state)
{
	folder_setup(state);
	mock = (struct mock){ .base = loop,
			      .tls = SSL_CTX_new(TLS_server_method()),
			      .authority = identity_new(NULL, NULL, 3600) };
	identity_save(&mock.authority, "ca");
	mock_present(&mock.authority, NAMES, 3600);
	mock_listen();
	return 0;
}

static inline int mock_teardown(void **state)
{
	mock_stop();
	evconnlistener_free(mock.listener);
	for (size_t i = 0; i < mock.request_count; i++)
		free(mock.requests[i]);
	SSL_CTX_free(mock.tls);
	identity_free(&mock.authority);
	return folder_teardown(state);
}
