/*
 * A bounded queue of lines on disk. It is a folder of segments, v1-NUMBER, each a series of records
 * "CRC32 TEXT\n". The first record of a segment says how much of it has been delivered.
 */
#pragma once

#include "output/sink.h"

#define SPOOL_SIZE_MIN (1 << 20)
#define SPOOL_BATCH_BYTES (256 << 10)
#define SPOOL_BATCH_MAX 256

struct spool;

struct spool_batch {
	size_t count;
	struct spool_line {
		const char *text; /* with its newline; valid until the next spool_peek() */
		size_t len;
	} lines[SPOOL_BATCH_MAX];
};

/* Creates and locks the folder. Its capacity is the sink's, which also counts damaged records. */
int spool_open(const char *path, struct sink *sink, struct spool **ret, struct error *error);

/* The line ends in its only newline. Returns -ENOBUFS if the spool is full. */
int spool_append(struct spool *spool, const char *line, size_t len);

/* Gives at most this many of the oldest lines, and none if the spool is empty. */
int spool_peek(struct spool *spool, size_t most, struct spool_batch *ret);

/* Removes the lines of the last spool_peek(). */
void spool_consume(struct spool *spool);

/* Moves them to the back instead, even if the spool is full. */
int spool_defer(struct spool *spool, const struct spool_batch *batch);

/* Whether the folder has segments of another version, which are left alone. */
bool spool_has_foreign(const struct spool *spool);

void spool_free(struct spool *spool);
