/* The small text files of /proc and /sys. */
#pragma once

#include <stddef.h>

/* Reads at most size - 1 bytes and terminates them. Each returns 0 or a negative errno. */
int file_read_at(int dir, const char *path, char *text, size_t size);
int file_write_at(int dir, const char *path, const char *text);
