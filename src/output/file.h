/* Events as JSON lines in a file, or on standard output. */
#pragma once

#include <event2/bufferevent.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct output_file {
	const char *path; /* NULL for standard output */
	int fd;
	struct bufferevent *stream; /* holds what the reader of a pipe has not taken yet */
	bool mid_line;              /* the file does not end in a newline */
	uint64_t size;

	/* Set these two after opening. A max_size of 0 turns rotation off. */
	uint64_t max_size;
	unsigned int keep;
	bool rotation_paused; /* until output_file_follow() */
	int rotation_error;
};

#define OUTPUT_FILE_BACKLOG_MAX (1 << 20)

int output_file_open(struct output_file *output, struct event_base *base, const char *path,
		     struct error *error);

/*
 * Rotates first if the line would take the file past max_size. Never waits for a reader: returns
 * -ENOBUFS if it is too far behind.
 */
int output_file_write(struct output_file *output, const char *line, size_t len);

/* Starts a new file if this one has been renamed or deleted. */
void output_file_follow(struct output_file *output);

void output_file_close(struct output_file *output);
