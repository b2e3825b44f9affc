/* The paths in a policy, checked and put in one form. */
#pragma once

#include "policy/document.h"

enum path_kind {
	PATH_CGROUP,
	PATH_PROGRAM, /* the only kind that keeps a trailing slash */
	PATH_PRIVATE,
};

/* Returns a new string, in the form that struct policy_paths describes. */
int path_read(struct report *report, const struct node *node, const char *what, enum path_kind kind,
	      char **ret);

/* Whether path is the folder or lies below it. The folder is "/" or has no trailing slash. */
bool path_is_within(const char *path, const char *folder);
