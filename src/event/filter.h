/* Chooses events by tenant, rule and verdict. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/json.h"

enum filter_field {
	FILTER_TENANT,
	FILTER_RULE,
	FILTER_VERDICT,
	FILTER_FIELD_COUNT,
};

/* An event must have one of the values of every field that has any. Starts as all zeros. */
struct filter {
	json_t *values[FILTER_FIELD_COUNT]; /* arrays of strings */
};

/*
 * Adds the values of a comma-separated list. A rule may be a family: "gpu" or "gpu.*". Fails with
 * -EINVAL for an empty value, or a rule or verdict that does not exist.
 */
int filter_add(struct filter *filter, enum filter_field field, const char *list,
	       struct error *error);

bool filter_matches(const struct filter *filter, const json_t *event);
void filter_clear(struct filter *filter);
