#include "policy/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#define WORD_MAX 96
#define DISTANCE_MAX 3
#define STEM_MIN 3

static bool same(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, substitutions and swaps of neighbours, in any letter case. */
static size_t edit_distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	size_t rows[3][WORD_MAX + 1] = {};

	for (size_t j = 0; j <= b_len; j++)
		rows[0][j] = j;
	for (size_t i = 1; i <= a_len; i++) {
		const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
		size_t *row = rows[i % 3];

		row[0] = i;
		for (size_t j = 1; j <= b_len; j++) {
			row[j] = MIN(above[j], row[j - 1]) + 1;
			row[j] = MIN(row[j], above[j - 1] + !same(a[i - 1], b[j - 1]));
			if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
				row[j] = MIN(row[j], two_above[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

void suggest_offer(struct suggestion *suggestion, const char *candidate)
{
	const char *word = suggestion->word;
	size_t word_len = strnlen(word, WORD_MAX + 1), len = strlen(candidate);
	size_t distance, shorter = MIN(word_len, len);

	if (word_len > WORD_MAX || len > WORD_MAX)
		return;
	distance = edit_distance(word, word_len, candidate, len);
	if (distance > MIN(MAX(word_len, len) / 3, DISTANCE_MAX)) {
		/* Not a slip of the fingers, but it may be a short or long form: "infra", "mem". */
		if (shorter < STEM_MIN || strncasecmp(word, candidate, shorter) != 0)
			return;
	}
	if (!suggestion->best || distance < suggestion->distance) {
		suggestion->best = candidate;
		suggestion->distance = distance;
	}
}

const char *suggest_among(const char *word, const char *const *candidates)
{
	struct suggestion suggestion = { .word = word };

	for (; *candidates; candidates++)
		suggest_offer(&suggestion, *candidates);
	return suggestion.best;
}
