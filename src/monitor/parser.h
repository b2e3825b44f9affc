/* Has tenants' files parsed, each by a confined process of its own. */
#pragma once

#include <event2/event.h>
#include <stdint.h>

#include "base/json.h"

#define PARSER_COMMAND "parse"
#define PARSER_EXPORTS UINT64_MAX /* for an offset: a host library's exports, and not an image */

/* Gets the result, which is no more trusted than the file; or else a cause. Neither if cancelled.
 */
typedef void parser_done(void *context, const json_t *result, const char *cause);

struct parser_job {
	int fd; /* taken over */
	uint64_t offset;
	uint32_t tenant; /* tenants take turns */
	bool is_urgent;  /* the input may change */
	parser_done *done;
	void *context;
};

struct parser;

struct parser *parser_new(struct event_base *base);
void parser_free(struct parser *parser);

/* Calls job.done once: at once if the job cannot be queued. */
void parser_submit(struct parser *parser, struct parser_job job);

/* Call now and then, to collect the processes that have ended. */
void parser_reap(struct parser *parser);

size_t parser_backlog(const struct parser *parser);
