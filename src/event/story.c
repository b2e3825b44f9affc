#include "event/story.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "event/record.h"

/* Of each list's text, which may double as JSON, so that the event fits in one line. */
#define LIST_BYTES_MAX 3500
#define STORIES_MAX 1024

static const char *const lists[] = {
	[NOTE_LIBRARY] = "libraries",
	[NOTE_FILE] = "files",
	[NOTE_VARIABLE] = "variables",
};

static const char *story_key(uint64_t hook, char key[static 24])
{
	snprintf(key, 24, "%" PRIu64, hook);
	return key;
}

/* Each list is the keys of an object, which keeps their order and drops repeats. */
static json_t *story_open(json_t *stories, uint64_t hook)
{
	char key[24];

	if (!json_object_get(stories, story_key(hook, key)) &&
	    json_object_size(stories) < STORIES_MAX)
		json_object_set_new(stories, key,
				    json_pack("{s{} s{} s{} s{} si}", lists[NOTE_LIBRARY],
					      lists[NOTE_FILE], lists[NOTE_VARIABLE], "bytes",
					      "age", 0));
	return json_object_get(stories, key);
}

static json_t *note_text(const struct note *note)
{
	size_t len = MIN(note->len, NOTE_TEXT_SIZE);

	return note->kind == NOTE_VARIABLE ? record_text(note->text, len)
					   : record_components(note->text, len, note->cut);
}

void story_add_note(json_t *stories, const struct note *note)
{
	const char *name = note->kind < ARRAY_SIZE(lists) ? lists[note->kind] : NULL;
	json_t *story = story_open(stories, note->hook), *bytes = json_object_get(story, "bytes");
	cleanup_json json_t *text = name ? note_text(note) : NULL;
	json_int_t total;

	if (!text) {
		json_object_set_new(story, "truncated", json_true());
		return;
	}
	if (json_object_get(json_object_get(story, name), json_string_value(text)))
		return;
	total = json_integer_value(json_object_get(bytes, name)) +
		(json_int_t)json_string_length(text) + 3;
	if (total > LIST_BYTES_MAX || note->cut)
		json_object_set_new(story, "truncated", json_true());
	if (total > LIST_BYTES_MAX)
		return;
	json_object_set_new(bytes, name, json_integer(total));
	json_object_set_new(json_object_get(story, name), json_string_value(text), json_true());
}

void story_add_event(json_t *stories, uint64_t hook, json_t *event)
{
	json_object_set_new(story_open(stories, hook), "event", event);
}

/* A library is opened too, and is listed only as a library. */
json_t *story_finish(json_t *stories, uint64_t hook)
{
	char key[24];
	cleanup_json json_t *story = json_incref(json_object_get(stories, story_key(hook, key)));
	json_t *event = json_object_get(story, "event"), *record = json_object_get(event, "hook"),
	       *value;
	const json_t *libraries = json_object_get(story, lists[NOTE_LIBRARY]);
	const char *text;

	json_object_del(stories, key);
	for (size_t kind = NOTE_LIBRARY; record && kind < ARRAY_SIZE(lists); kind++) {
		json_t *list = json_array();

		json_object_foreach(json_object_get(story, lists[kind]), text, value)
			if (kind != NOTE_FILE || !json_object_get(libraries, text))
				json_array_append_new(list, json_string(text));
		json_object_set_new(record, lists[kind], list);
	}
	if (json_object_get(story, "truncated"))
		json_object_set_new(record, "truncated", json_true());
	return json_incref(event);
}

void stories_tick(json_t *stories)
{
	const char *key;
	json_t *story;

	json_object_foreach(stories, key, story) {
		json_t *age = json_object_get(story, "age");

		json_integer_set(age, json_integer_value(age) + 1);
	}
}

/* The oldest comes first. */
bool stories_overdue(json_t *stories, int ticks, uint64_t *ret_hook)
{
	void *first = json_object_iter(stories);

	if (!first ||
	    json_integer_value(json_object_get(json_object_iter_value(first), "age")) < ticks)
		return false;
	*ret_hook = strtoull(json_object_iter_key(first), NULL, 10);
	return true;
}
