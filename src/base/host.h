/* For a daemon in a pod: it works on the host's files, and still needs a few of its own. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

bool host_is_apart(void);

/* A path by which this file of the pod can still be opened after host_enter(). Never freed. */
const char *host_own_path(const char *path);

/*
 * A runtime finds a container's files through its first process, so that one must stay behind for
 * `kubectl exec` to work. Returns in a child only; the parent passes on signals and the exit
 * status.
 */
int host_fork(struct error *error);

/* Enters the mount and cgroup namespaces of process 1, if the environment asks for that. */
int host_enter(struct error *error);

/* For a child that is about to run this program again. Safe after vfork(). */
int host_leave(void);
