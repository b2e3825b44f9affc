/* Removes the guard from the host. */
#pragma once

#include "daemon/daemon.h"

/* Stops any daemon, thaws what it had frozen, and removes every pin. */
int daemon_off(struct error *error);

/* For the pod that uninstalls: the same, then cleans up in the cluster, and is ready until a
 * signal. */
int daemon_run_off(const struct daemon_options *options, struct error *error);
