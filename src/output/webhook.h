/* Events posted in batches, at least once each, by way of the spool. */
#pragma once

#include "net/url.h"
#include "output/options.h"
#include "output/sink.h"

struct webhook;

int webhook_parse_url(const char *text, struct net_url *ret, struct error *error);

/* Reads the credentials. The options must outlive it. */
int webhook_new(struct event_base *base, const struct output_options *options, struct sink *sink,
		struct webhook **ret, struct error *error);

/* Opens the spool, and starts on what an earlier run left there. */
int webhook_open(struct webhook *webhook, struct error *error);

/* Takes the event's own JSON line, whatever the format: it is converted as it is sent. */
void webhook_write(struct webhook *webhook, const char *line, size_t len);

void webhook_warnings(const struct webhook *webhook, json_t *warnings);
void webhook_free(struct webhook *webhook);
