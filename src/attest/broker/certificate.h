/* The TLS identity that `broker init` makes. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define CERTIFICATE_NAMES_MAX 32

/* A host name, which may start with "*.", or an address. */
int certificate_check_name(const char *name, struct error *error);

/*
 * Writes ca.crt, and tls.crt and tls.key for these names and for loopback. The CA's key is thrown
 * away, so a client that trusts it trusts nothing else.
 */
int certificate_create(const char *store, const char *const *names, size_t count,
		       struct error *error);
