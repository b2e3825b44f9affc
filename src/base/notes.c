#include "base/notes.h"

#include <stdarg.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

json_t *json_line(const char *bytes)
{
	cleanup_free char *text = text_neutralise(bytes, strlen(bytes));

	return json_string(text);
}

void notes_add(json_t *notes, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	json_array_append_new(notes, json_line(text));
}

void notes_log(const json_t *notes, const char *prefix)
{
	for (size_t i = 0; i < json_array_size(notes); i++)
		log_line("%s%s", prefix, json_string_value(json_array_get(notes, i)));
}

void notes_degrade(json_t *degraded, const char *rule, const json_t *notes, size_t *first)
{
	if (*first < json_array_size(notes))
		json_array_append_new(degraded, json_pack("{ss sO}", "rule", rule, "cause",
							  json_array_get(notes, *first)));
	*first = json_array_size(notes);
}
