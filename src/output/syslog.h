/* Events as RFC 5424 messages over TCP or TLS, framed by octet counting (RFC 5425). */
#pragma once

#include "net/url.h"
#include "output/options.h"
#include "output/sink.h"

#define SYSLOG_HEADER_SIZE 400

struct syslog;

int syslog_parse_url(const char *text, struct net_url *ret, struct error *error);

/* What goes before a message of len bytes: the frame's length and the header. Returns its length.
 */
size_t syslog_header(const json_t *event, pid_t pid, size_t len,
		     char text[static SYSLOG_HEADER_SIZE]);

/* Connects once the event loop runs. */
int syslog_new(struct event_base *base, const struct output_options *options, struct sink *sink,
	       struct syslog **ret, struct error *error);

/* The line ends in a newline, which is not sent. */
void syslog_write(struct syslog *syslog, const json_t *event, const char *line, size_t len);

/* Spends at most a second on what is still queued. */
void syslog_free(struct syslog *syslog);
