/* The small text files of /proc and /sys, and descriptors. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads at most size - 1 bytes and terminates them. Each returns 0 or a negative errno. */
int file_read_at(int dir, const char *path, char *text, size_t size);
int file_write_at(int dir, const char *path, const char *text);

/* If the descriptor has a reader that can stall, stops writes from waiting and returns true. */
bool file_unblock(int fd);
