#pragma once

#include <stdint.h>

#define SIZE_TEXT 24

/* For a person: "512 B", "1.5 GiB". Returns text. */
const char *size_format(uint64_t bytes, char text[static SIZE_TEXT]);
