/* The record of a hook's run: its first event, and the notes that the kernel sends around it. */
#pragma once

#include <stdint.h>

#include "abi/container.h"
#include "base/json.h"

/* stories is an object that these functions own the contents of. */
void story_add_note(json_t *stories, const struct note *note);

/* Takes over the event. */
void story_add_event(json_t *stories, uint64_t hook, json_t *event);

/* Removes the story and returns its event, or NULL if that was lost. */
json_t *story_finish(json_t *stories, uint64_t hook);

void stories_tick(json_t *stories);

/* Finds a story that has been open for this many ticks. */
bool stories_overdue(json_t *stories, int ticks, uint64_t *ret_hook);
