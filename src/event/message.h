/* An event's one plain sentence. It never quotes arguments, so it cannot undo their masking. */
#pragma once

#include <stdint.h>

#include "abi/event.h"
#include "base/json.h"
#include "event/ioctl.h"
#include "event/operation.h"
#include "event/quota.h"

/* The texts are escaped already. What is not among the operation's parts is NULL. */
struct message_facts {
	const struct event_record *record;
	const struct operation *operation;
	const struct ioctl *ioctl;
	const struct quota *quota;
	const char *program;
	const char *path;
	const char *target;
	const char *owner; /* the name of other_tenant */
	const char *detail;
};

/* Each returns a JSON string, or NULL if out of memory. */
json_t *message_of_record(const struct message_facts *facts);
json_t *message_of_loss(unsigned int rule, unsigned int verdict, uint64_t count);
