/* The file operations that the store needs. Each returns 0 or a negative errno. */
#pragma once

#include <limits.h>
#include <stdbool.h>

#include "base/error.h"

/* FOLDER/NAME, or an empty path, which nothing opens, if that is too long. Returns path. */
char *folder_path(char path[static PATH_MAX], const char *folder, const char *name);

/* Makes a private folder and any missing parent, durably. It may exist. */
int folder_make(const char *path, struct error *error);

/* Copies the files and subfolders, durably if asked. Skips anything else. */
int folder_copy(const char *from, const char *to, bool durable, struct error *error);

/* Removes a tree, without following links. */
int folder_remove(const char *path);

/* Returns a descriptor that holds the lock on the file "lock" in the folder. */
int folder_lock(const char *folder, double wait_s, struct error *error);
