#include "policy/index.h"

#include <search.h>
#include <string.h>

struct binding {
	const char *key;
	const void *value;
};

static int compare(const void *left, const void *right)
{
	const struct binding *a = left, *b = right;

	return strcmp(a->key, b->key);
}

int index_set(struct index *index, const char *key, const void *value)
{
	struct binding *binding = malloc(sizeof(*binding));
	struct binding **slot;

	if (!binding)
		return -ENOMEM;
	binding->key = key;
	slot = (struct binding **)tsearch(binding, &index->root, compare);
	if (slot)
		(*slot)->value = value;
	if (!slot || *slot != binding)
		free(binding);
	return slot ? 0 : -ENOMEM;
}

const void *index_find(const struct index *index, const char *key)
{
	const struct binding wanted = { .key = key };
	struct binding **slot = (struct binding **)tfind(&wanted, &index->root, compare);

	return slot ? (*slot)->value : NULL;
}

void index_clear(struct index *index)
{
	tdestroy(index->root, free);
	index->root = NULL;
}
