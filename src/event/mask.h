/* Hides the secrets in a command line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define MASK "***"
#define MASK_INPUT_MAX 512
#define MASK_OUTPUT_MAX (3 * MASK_INPUT_MAX)

/*
 * Copies NUL-separated arguments to out with each secret replaced by MASK, and returns the new
 * length. Every NUL is kept. cut says that the command line went on past len; anything past
 * MASK_INPUT_MAX is cut here.
 */
size_t mask_args(const char *args, size_t len, bool cut, char out[static MASK_OUTPUT_MAX]);
