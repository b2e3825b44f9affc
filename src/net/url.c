#include "net/url.h"

#include <arpa/inet.h>
#include <event2/http.h>
#include <string.h>

#include "base/cleanup.h"

DEFINE_CLEANUP(struct evhttp_uri *, evhttp_uri_free)

static const struct scheme {
	const char *name;
	bool http, tls;
	uint16_t port;
} schemes[] = {
	{ "http", true, false, 80 },
	{ "https", true, true, 443 },
	{ "tcp", false, false, 514 },
	{ "tls", false, true, 6514 },
};

static const struct scheme *scheme_find(const char *name)
{
	for (size_t i = 0; name && i < ARRAY_SIZE(schemes); i++)
		if (strcasecmp(name, schemes[i].name) == 0)
			return &schemes[i];
	return NULL;
}

int net_url_parse(const char *text, struct net_url *ret, struct error *error)
{
	CLEANUP(evhttp_uri_freep) struct evhttp_uri *uri = evhttp_uri_parse(text);
	const char *host = uri ? evhttp_uri_get_host(uri) : NULL, *path, *query;
	const struct scheme *scheme;
	int port, bracket;

	if (!host || !*host)
		return error_set(error, -EINVAL, "not a URL of the form SCHEME://HOST[:PORT]");
	scheme = scheme_find(evhttp_uri_get_scheme(uri));
	if (!scheme)
		return error_set(error, -EINVAL, "the URL's scheme is not supported");
	if (evhttp_uri_get_userinfo(uri))
		return error_set(error, -EINVAL, "a user or password in the URL is not supported");
	port = evhttp_uri_get_port(uri);
	if (port == 0 || port > UINT16_MAX)
		return error_set(error, -EINVAL, "the URL's port must be from 1 to 65535");

	*ret = (struct net_url){ .http = scheme->http,
				 .tls = scheme->tls,
				 .port = port < 0 ? scheme->port : port };
	path = evhttp_uri_get_path(uri);
	query = evhttp_uri_get_query(uri);
	if (strlen(host) >= sizeof(ret->host) ||
	    snprintf(ret->path, sizeof(ret->path), "%s%s%s", path && *path ? path : "/",
		     query ? "?" : "", query ?: "") >= (int)sizeof(ret->path))
		return error_set(error, -EINVAL, "the URL is too long");
	bracket = *host == '[';
	snprintf(ret->host, sizeof(ret->host), "%.*s", (int)strlen(host) - 2 * bracket,
		 host + bracket);
	if (port < 0)
		snprintf(ret->authority, sizeof(ret->authority), "%s", host);
	else
		snprintf(ret->authority, sizeof(ret->authority), "%s:%d", host, port);
	return 0;
}

bool net_url_is_address(const char *host)
{
	struct in6_addr address;

	return inet_pton(AF_INET, host, &address) == 1 || inet_pton(AF_INET6, host, &address) == 1;
}

bool net_url_is_loopback(const struct net_url *url)
{
	struct in6_addr v6;
	struct in_addr v4;

	if (inet_pton(AF_INET, url->host, &v4) == 1)
		return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
	if (inet_pton(AF_INET6, url->host, &v6) == 1)
		return IN6_IS_ADDR_LOOPBACK(&v6);
	return strcasecmp(url->host, "localhost") == 0;
}
