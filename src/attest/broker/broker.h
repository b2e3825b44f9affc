/* The key broker: a TLS server that follows Trustee's KBS protocol 0.4.0. */
#pragma once

#include "attest/broker/extension.h"

struct broker_options {
	const char *store;
	const char *collateral;        /* optional */
	const char *certificate, *key; /* NULL for the store's */
	const char *address;           /* numeric */
	uint16_t port;                 /* 0 for any that is free */
	double challenge_s, session_s; /* to answer a challenge, and then to fetch keys */
	double request_s;              /* to send a request and take its answer */
	size_t rate;                   /* requests a second, from one address */
	uint64_t audit_max;            /* 0: the log is not rotated */
	size_t body_max, sessions_max, connections_max;
	bool print_audit;
	const struct broker_extension *extension; /* optional */
};

/* Serves until SIGTERM or SIGINT. */
int broker_run(const struct broker_options *options, struct error *error);
