/* The containers that the daemon knows: their names and images, and so their tenants. */
#pragma once

#include "daemon/daemon.h"

/* A runtime has begun to make this container. pid is the runtime's, or 0. */
void containers_note(struct daemon *daemon, const char *id, uint32_t pid);

/* Catches up with the kernel: looks up those that it knows, and forgets those that have gone. */
void containers_sync(struct daemon *daemon);

/* Adds what is known to the event's "container". */
void containers_enrich(const struct daemon *daemon, json_t *event);
