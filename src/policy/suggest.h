/* "Did you mean": the candidate nearest to a mistyped word. */
#pragma once

#include <stddef.h>

struct suggestion {
	const char *word;
	const char *best; /* NULL while no candidate is near enough */
	size_t distance;
};

/* Start from { .word = WORD }. Of equally near candidates, the first stays. */
void suggest_offer(struct suggestion *suggestion, const char *candidate);

/* The best of a NULL-terminated list, or NULL. */
const char *suggest_among(const char *word, const char *const *candidates);
