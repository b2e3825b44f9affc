#include "event/filter.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "policy/rule.h"

static bool same_tenant(const char *wanted, const char *tenant)
{
	return strcmp(wanted, tenant) == 0;
}

static bool same_verdict(const char *wanted, const char *verdict)
{
	return strcasecmp(wanted, verdict) == 0;
}

static bool covers_rule(const char *wanted, const char *rule)
{
	size_t family = strcspn(wanted, ".");

	if (wanted[family] && strcmp(wanted + family, ".*") != 0)
		return strcasecmp(wanted, rule) == 0;
	return strncasecmp(wanted, rule, family) == 0 && rule[family] == '.';
}

static const struct field {
	const char *key;
	bool (*matches)(const char *wanted, const char *actual);
	const char *(*choice)(unsigned int index);
	unsigned int choices; /* 0 if any value may exist */
} fields[] = {
	[FILTER_TENANT] = { "tenant", same_tenant, NULL, 0 },
	[FILTER_RULE] = { "rule", covers_rule, rule_name, RULE_COUNT },
	[FILTER_VERDICT] = { "verdict", same_verdict, verdict_name, VERDICT_COUNT },
};

static int check_value(const struct field *field, const char *value, struct error *error)
{
	char choices[768] = "";

	if (!*value)
		return error_set(error, -EINVAL, "a %s is missing from --%s", field->key,
				 field->key);
	if (field->choices == 0)
		return 0;

	for (unsigned int i = 0; i < field->choices; i++) {
		size_t len = strlen(choices);

		if (field->matches(value, field->choice(i)))
			return 0;
		snprintf(choices + len, sizeof(choices) - len, "%s%s", i ? ", " : "",
			 field->choice(i));
	}
	return error_set(error, -EINVAL, "unknown %s \"%s\"; the %ss are %s", field->key, value,
			 field->key, choices);
}

int filter_add(struct filter *filter, enum filter_field field, const char *list,
	       struct error *error)
{
	if (!filter->values[field])
		filter->values[field] = json_array();

	for (;;) {
		list += strspn(list, " ");

		size_t len = strcspn(list, ",");
		cleanup_free char *value = text_neutralise(list, len);
		if (!value)
			return error_set(error, -ENOMEM, "%m");

		int r = check_value(&fields[field], value, error);
		if (r < 0)
			return r;
		if (json_array_append_new(filter->values[field], json_string(value)) < 0)
			return error_set(error, -ENOMEM, "%m");

		if (!list[len])
			return 0;
		list += len + 1;
	}
}

static bool field_matches(const struct field *field, const json_t *values, const json_t *event)
{
	const char *actual = json_string_value(json_object_get(event, field->key));

	for (size_t i = 0; actual && i < json_array_size(values); i++)
		if (field->matches(json_string_value(json_array_get(values, i)), actual))
			return true;
	return json_array_size(values) == 0;
}

bool filter_matches(const struct filter *filter, const json_t *event)
{
	for (size_t i = 0; i < FILTER_FIELD_COUNT; i++)
		if (!field_matches(&fields[i], filter->values[i], event))
			return false;
	return true;
}

void filter_clear(struct filter *filter)
{
	for (size_t i = 0; i < FILTER_FIELD_COUNT; i++)
		json_decref(TAKE_PTR(filter->values[i]));
}
