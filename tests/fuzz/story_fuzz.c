/* Any bytes, taken as the notes of a hook's run, make a sound event. */
#include <sys/param.h>

#include "../unit/event_check.h"
#include "event/event.h"
#include "event/story.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct event_record record = { .op = OP_HOOK_RUN };
	cleanup_json json_t *stories = json_object(), *event = NULL;

	story_add_event(stories, 0, event_from_record(&record, &(struct event_context){}));

	/* The notes overlap, so that a short input fills the lists. */
	for (size_t at = 0; at < size; at += 4) {
		struct note note = { .kind = data[at] % NOTE_END, .cut = data[at] >> 7 };

		note.len = data[at] * 3;
		memcpy(note.text, data + at, MIN(size - at, sizeof(note.text)));
		story_add_note(stories, &note);
	}
	event = story_finish(stories, 0);
	if (!event_is_sound(event) || json_object_size(stories))
		abort();
	return 0;
}
