/* The daemon's end of the control socket. */
#pragma once

#include <event2/event.h>

#include "base/error.h"
#include "base/json.h"

/* Returns the reply to a request, or NULL with the error set. */
typedef json_t *control_handler(void *context, const json_t *request, struct error *error);

struct control;

int control_open(struct event_base *base, control_handler *handler, void *context,
		 struct control **ret, struct error *error);

/* Sends an event's line to the viewers, and keeps it for those that connect later. */
void control_publish(struct control *control, const char *line, size_t len);

/* This tenant's share of the events that are kept, the oldest first. */
json_t *control_recent(const struct control *control, const char *tenant);

/* Makes one last try at sending what is queued. */
void control_close(struct control *control);
