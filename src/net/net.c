/* The client's state, and the route to its server. */
#include <arpa/inet.h>
#include <event2/bufferevent_ssl.h>
#include <event2/dns.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "net/internal.h"

/* Outlives a cancelled route, because evdns always calls back. */
struct lookup {
	struct route *route;
	struct event *found;
};

DEFINE_CLEANUP(struct net *, net_free)

int net_new(struct event_base *base, const struct net_url *url, const struct net_tls *tls,
	    struct net **ret, struct error *error)
{
	CLEANUP(net_freep) struct net *net = calloc(1, sizeof(*net));
	const struct net_tls defaults = {};
	size_t len;
	int r;

	if (!net)
		return error_set(error, -ENOMEM, "%m");
	tls = tls ?: &defaults;
	net->base = base;
	net->url = *url;
	snprintf(net->server_name, sizeof(net->server_name), "%s", tls->server_name ?: url->host);
	len = strlen(net->server_name);
	if (len && net->server_name[len - 1] == '.') /* certificates leave out the root's dot */
		net->server_name[len - 1] = '\0';
	if (url->tls && (r = tls_context_new(tls, &net->tls, error)) < 0)
		return r;

	if (!net_url_is_address(url->host)) {
		net->dns = evdns_base_new(base, 0);
		if (!net->dns)
			return error_set(error, -ENOMEM, "cannot set up name resolution");
		evdns_base_resolv_conf_parse(net->dns, DNS_OPTIONS_ALL, "/etc/resolv.conf");
		/* Some forwarders do not echo a name's case, and their answers would be dropped. */
		evdns_base_set_option(net->dns, "randomize-case:", "0");
	}
	signal(SIGPIPE, SIG_IGN);
	*ret = TAKE_PTR(net);
	return 0;
}

void net_free(struct net *net)
{
	if (!net)
		return;
	if (net->dns)
		evdns_base_free(net->dns, true);
	SSL_CTX_free(net->tls);
	free(net);
}

static void on_lookup(int result, struct evutil_addrinfo *list, void *context)
{
	cleanup_free struct lookup *lookup = context;
	struct route *route = lookup->route;

	for (const struct evutil_addrinfo *one = list; route && one && route->count < ADDRESSES_MAX;
	     one = one->ai_next)
		route->count +=
			getnameinfo(one->ai_addr, one->ai_addrlen, route->addresses[route->count],
				    INET6_ADDRSTRLEN, NULL, 0, NI_NUMERICHOST) == 0;
	if (list)
		evutil_freeaddrinfo(list);
	if (!route)
		return;
	route->lookup = NULL;
	route->lookup_error = route->count ? 0 : result ?: EVUTIL_EAI_NONAME;
	event_active(lookup->found, EV_READ, 0);
}

void route_find(struct net *net, struct route *route, struct event *found)
{
	const struct evutil_addrinfo hints = { .ai_socktype = SOCK_STREAM,
					       .ai_protocol = IPPROTO_TCP };

	if (!net->dns) {
		memcpy(route->addresses[route->count++], net->url.host, INET6_ADDRSTRLEN);
	} else if ((route->lookup = malloc(sizeof(*route->lookup)))) {
		*route->lookup = (struct lookup){ route, found };
		evdns_getaddrinfo(net->dns, net->url.host, NULL, &hints, on_lookup, route->lookup);
		return;
	} else {
		route->lookup_error = EVUTIL_EAI_MEMORY;
	}
	event_active(found, EV_READ, 0);
}

void route_cancel(struct route *route)
{
	if (route->lookup)
		TAKE_PTR(route->lookup)->route = NULL;
}

struct bufferevent *route_stream(struct net *net, struct route *route)
{
	const int options = BEV_OPT_CLOSE_ON_FREE | BEV_OPT_DEFER_CALLBACKS;
	SSL *session;

	route->verify_error = 0;
	if (!net->tls)
		return bufferevent_socket_new(net->base, -1, options);
	session = tls_session_new(net->tls, net->server_name, &route->verify_error);
	return session ? bufferevent_openssl_socket_new(net->base, -1, session,
							BUFFEREVENT_SSL_CONNECTING, options)
		       : NULL;
}

int route_explain(const struct net *net, const struct route *route, struct bufferevent *stream,
		  int code, struct error *error)
{
	const char *server = net->url.authority;

	if (route->lookup || route->lookup_error)
		return error_set(error, -EHOSTUNREACH, "cannot resolve %s: %s", net->url.host,
				 route->lookup ? "timed out"
					       : evutil_gai_strerror(route->lookup_error));
	if (route->verify_error)
		return error_set(error, -EKEYREJECTED, "the certificate of %s is not trusted: %s",
				 server, X509_verify_cert_error_string(route->verify_error));
	for (unsigned long cause; stream && (cause = bufferevent_get_openssl_error(stream));)
		if (ERR_GET_LIB(cause) == ERR_LIB_SSL)
			return error_set(error, -EPROTO, "TLS with %s failed: %s", server,
					 ERR_reason_error_string(cause) ?: "unknown cause");
	if (code == -ECONNREFUSED) /* libevent does not keep the errno */
		return error_set(error, code, "cannot connect to %s", server);
	return error_set(error, code, "%s: %m", server);
}
