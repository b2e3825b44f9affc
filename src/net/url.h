#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct net_url {
	bool http;           /* http:// or https://, and not tcp:// or tls:// */
	bool tls;            /* https:// or tls:// */
	uint16_t port;       /* 80, 443, 514 or 6514 if left out */
	char host[256];      /* an IPv6 address has no brackets */
	char authority[272]; /* for the Host header and for messages */
	char path[2048];     /* with the query; at least "/" */
};

/* The error does not repeat the URL, whose path is often a secret. */
int net_url_parse(const char *text, struct net_url *ret, struct error *error);

bool net_url_is_address(const char *host);
bool net_url_is_loopback(const struct net_url *url);
