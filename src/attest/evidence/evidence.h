/*
 * The files of one attestation, by the names that they have in a folder for `verify`. Several
 * NVIDIA devices each have a subfolder: "gpu0/report.bin".
 */
#pragma once

#include "attest/evidence/bytes.h"

#define EVIDENCE_FILES_MAX 512
#define EVIDENCE_FILE_SIZE_MAX (1 << 20)

/* Starts as all zeroes. */
struct evidence {
	struct evidence_file {
		char *name;
		struct bytes bytes; /* a NUL follows them */
	} *files;
	size_t count;
};

/* Copies both, and replaces a file of that name. -E2BIG past a limit. */
int evidence_add(struct evidence *evidence, const char *name, const void *data, size_t len);

/* With NULL data if there is no such file. */
struct bytes evidence_get(const struct evidence *evidence, const char *name);

/* Whether the name is the stem with one of the endings that people give such files, or with none.
 */
bool evidence_has_stem(const char *name, const char *stem);

/* Of the files with that stem, the one after *skip others. NULL, and *skip less those seen, if
 * none. */
const struct evidence_file *evidence_find(const struct evidence *evidence, const char *stem,
					  size_t *skip);

/* Reads a folder and its subfolders, one deep, in the order of their names. Skips hidden files, and
 * those with another ending. */
int evidence_load(struct evidence *evidence, const char *folder, struct error *error);
int evidence_save(const struct evidence *evidence, const char *folder, struct error *error);

void evidence_done(struct evidence *evidence);
#define cleanup_evidence CLEANUP(evidence_done)
