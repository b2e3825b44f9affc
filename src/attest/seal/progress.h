/* A progress bar on standard error, if that is a terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
	const char *verb; /* NULL: nothing is drawn */
	uint64_t done, total;
	int64_t started, drawn;
};

/* With a total of 0, as for a pipe, there is only a count. */
void progress_start(struct progress *progress, const char *verb, uint64_t total);
void progress_add(struct progress *progress, uint64_t bytes);

/* Erases the bar. */
void progress_end(struct progress *progress);
