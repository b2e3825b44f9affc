/*
 * A blocking client of a key broker, over verified TLS. A refusal is -EACCES and an unknown path is
 * -ENOENT, each with the broker's words. Evidence that cannot be collected is -ENODEV. Any other
 * error is an outage: the broker has not judged this machine.
 */
#pragma once

#include "attest/collect/collect.h"

struct kbs_client;

/*
 * Sends nothing. Reads the CAs, resolv.conf and hosts now, so call it before host_enter(). The
 * options' strings must outlive the client.
 */
int kbs_client_new(const struct collect_options *options, struct kbs_client **ret,
		   struct error *error);
void kbs_client_free(struct kbs_client *client);
DEFINE_CLEANUP(struct kbs_client *, kbs_client_free)
#define cleanup_kbs_client CLEANUP(kbs_client_freep)

/*
 * Starts a new session with a new key: gets a challenge, collects evidence and sends it. The
 * session remains after a refusal, for kbs_client_request().
 */
int kbs_client_attest(struct kbs_client *client, struct error *error);

/*
 * The plaintext of "repository/type/tag", or of a bare NAME; version 0 is the newest. Attests first
 * if there is no attested session, or if an earlier one has lapsed. Allocates.
 */
int kbs_client_resource(struct kbs_client *client, const char *id, unsigned int version,
			struct bytes *ret, struct error *error);

/* A request in the session: a POST of the body, or a GET without one. The token is optional. */
int kbs_client_request(struct kbs_client *client, const char *path, const char *bearer_token,
		       const json_t *body, json_t **ret, struct error *error);
