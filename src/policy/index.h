/* Strings to pointers, in logarithmic time whatever the strings are. It owns neither. */
#pragma once

#include "base/cleanup.h"

struct index {
	void *root;
};

/* Replaces an earlier value. The key must outlive the index. */
int index_set(struct index *index, const char *key, const void *value);
const void *index_find(const struct index *index, const char *key);
void index_clear(struct index *index);

#define cleanup_index CLEANUP(index_clear)
