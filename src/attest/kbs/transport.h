/* Blocking HTTPS requests to one broker, with its cookie. No redirects and no proxy. */
#pragma once

#include "attest/collect/collect.h"

#define TRANSPORT_REPLY_MAX (2 << 20)

struct transport;

int transport_new(const struct collect_options *options, struct transport **ret,
		  struct error *error);
void transport_free(struct transport *transport);

/* Drops the cookies. */
void transport_forget(struct transport *transport);

/* A POST, or a GET if body is NULL. Returns HTTP's status or a negative errno. Allocates. */
int transport_request(struct transport *transport, const char *path, const char *bearer_token,
		      const char *body, struct bytes *ret, struct error *error);
