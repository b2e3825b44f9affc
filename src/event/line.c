#include "event/line.h"

#include <stdbool.h>

#include "base/text.h"

static const struct {
	const char *name;
	json_type type;
} required[] = {
	{ "schema", JSON_INTEGER }, { "time", JSON_STRING },    { "rule", JSON_STRING },
	{ "verdict", JSON_STRING }, { "tenant", JSON_STRING },  { "count", JSON_INTEGER },
	{ "message", JSON_STRING }, { "process", JSON_OBJECT },
};

int line_read(FILE *stream, char line[static LINE_SIZE_MAX], size_t *ret_len)
{
	bool too_long = false;
	size_t len = 0;
	int c;

	while ((c = getc_unlocked(stream)) != EOF && c != '\n') {
		if (len < LINE_SIZE_MAX)
			line[len++] = (char)c;
		else
			too_long = true;
	}

	if (ferror(stream))
		return errno > 0 ? -errno : -EIO;
	if (too_long)
		return -EMSGSIZE;
	*ret_len = len;
	return c != EOF || len > 0;
}

static json_t *clean(json_t *value);

static json_t *clean_string(const json_t *string)
{
	cleanup_free char *text =
		text_neutralise(json_string_value(string), json_string_length(string));

	return text ? json_string_nocheck(text) : NULL;
}

static json_t *clean_array(const json_t *array)
{
	cleanup_json json_t *copy = json_array();

	for (size_t i = 0; i < json_array_size(array); i++)
		if (json_array_append_new(copy, clean(json_array_get(array, i))) < 0)
			return NULL;
	return TAKE_PTR(copy);
}

static json_t *clean_object(json_t *object)
{
	cleanup_json json_t *copy = json_object();

	for (void *it = json_object_iter(object); it; it = json_object_iter_next(object, it)) {
		cleanup_free char *key =
			text_neutralise(json_object_iter_key(it), json_object_iter_key_len(it));

		if (json_object_set_new_nocheck(copy, key, clean(json_object_iter_value(it))) < 0)
			return NULL;
	}
	return TAKE_PTR(copy);
}

/* A neutralised copy. jansson's parser has bounded the depth. */
static json_t *clean(json_t *value)
{
	if (json_is_string(value))
		return clean_string(value);
	if (json_is_array(value))
		return clean_array(value);
	if (json_is_object(value))
		return clean_object(value);
	return json_incref(value);
}

json_int_t line_skipped(const json_t *line)
{
	json_int_t skipped = json_integer_value(json_object_get(line, "skipped"));

	return json_object_size(line) == 1 && skipped > 0 ? skipped : 0;
}

int line_parse(const char *line, size_t len, json_t **ret, struct error *error)
{
	/* jansson's error text quotes the input, so it is not passed on. */
	cleanup_json json_t *parsed = json_loadb(line, len, JSON_ALLOW_NUL, NULL);

	if (!json_is_object(parsed))
		return error_set(error, -EBADMSG, "not a JSON object");

	for (size_t i = 0; !line_skipped(parsed) && i < ARRAY_SIZE(required); i++) {
		const json_t *field = json_object_get(parsed, required[i].name);

		if (!field || json_typeof(field) != required[i].type)
			return error_set(error, -EBADMSG, "not an event: \"%s\" is %s",
					 required[i].name, field ? "of the wrong type" : "missing");
	}

	json_t *cleaned = clean(parsed);
	if (!cleaned)
		return error_set(error, -ENOMEM, "%m");
	*ret = cleaned;
	return 0;
}
