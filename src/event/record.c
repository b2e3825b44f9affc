#include "event/record.h"

#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "event/ascii.h"
#include "event/mask.h"

#define FIELD_SIZE(field) sizeof(((struct event_record *)NULL)->field)
#define CONTAINER_ID_LEN 64
#define ELLIPSIS "..."

_Static_assert(FIELD_SIZE(args) <= MASK_INPUT_MAX, "all arguments must be masked");
_Static_assert(FIELD_SIZE(exe) <= FIELD_SIZE(path), "record_components() has one buffer for both");

static json_t *escaped(const char *bytes, size_t len)
{
	size_t plain = 0;

	/* Nearly all text is plain, and needs no escaped copy. */
	while (plain < len && bytes[plain] >= ' ' && bytes[plain] <= '~' && bytes[plain] != '\\')
		plain++;
	if (plain == len)
		return json_stringn_nocheck(bytes, len);

	cleanup_free char *text = text_escape(bytes, len);
	return text ? json_string_nocheck(text) : NULL;
}

json_t *record_text(const char *field, size_t size)
{
	return escaped(field, strnlen(field, size));
}

/* The components come leaf first, so the path is built from its end. */
json_t *record_components(const char *components, size_t len, bool cut)
{
	/* Each NUL becomes a slash, and an unterminated last component needs one more. */
	char path[sizeof(ELLIPSIS) + FIELD_SIZE(path)];
	char *end = path + sizeof(path), *start = end;

	for (size_t i = 0; i < len;) {
		size_t size = strnlen(components + i, len - i);

		if (size > 0) {
			start -= size;
			memcpy(start, components + i, size);
			*--start = '/';
		}
		i += size + 1;
	}

	if (len > 0 && start == end)
		*--start = '/';
	if (len > 0 && cut) {
		start -= sizeof(ELLIPSIS) - 1;
		memcpy(start, ELLIPSIS, sizeof(ELLIPSIS) - 1);
	}
	return escaped(start, end - start);
}

json_t *record_path(const struct event_record *record)
{
	return record_components(record->path, MIN(record->path_len, sizeof(record->path)),
				 record->flags & EVENT_PATH_CUT);
}

json_t *record_exe(const struct event_record *record)
{
	return record_components(record->exe, MIN(record->exe_len, sizeof(record->exe)),
				 record->flags & EVENT_EXE_CUT);
}

json_t *record_args(const struct event_record *record)
{
	cleanup_json json_t *args = json_array();
	size_t len = MIN(record->args_len, sizeof(record->args));
	bool cut = (record->flags & EVENT_ARGS_CUT) || (len > 0 && record->args[len - 1]);
	char masked[MASK_OUTPUT_MAX];

	/* A program that sets its own title, as inference servers do, pads it with NULs. */
	while (len > 0 && !record->args[len - 1])
		len--;

	len = mask_args(record->args, len, cut, masked);
	for (size_t i = 0; i < len;) {
		size_t size = strnlen(masked + i, len - i);

		if (json_array_append_new(args, escaped(masked + i, size)) < 0)
			return NULL;
		i += size + 1;
	}
	return TAKE_PTR(args);
}

/* Runtimes wrap the id in different ways: docker-ID.scope, cri-containerd-ID.scope, or ID. */
json_t *record_container_id(const struct event_record *record)
{
	const char *name = record->container;
	size_t len = strnlen(name, sizeof(record->container)), run = 0;

	for (size_t i = 0; i <= len; i++) {
		if (i < len && (ascii_is_digit(name[i]) || (name[i] >= 'a' && name[i] <= 'f')))
			run++;
		else if (run == CONTAINER_ID_LEN)
			return json_stringn_nocheck(name + i - run, run);
		else
			run = 0;
	}
	return escaped(name, len);
}
