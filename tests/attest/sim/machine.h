/* What the two stand-ins share: the folder $SIM, its switches, and signing. Any failure aborts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct blob {
	size_t len;
	uint8_t data[32 << 10]; /* zeroes follow */
};

/* Whether the word is in $SIM_SWITCHES or, if that is not set, in the file $SIM/switches. */
bool machine_has(const char *word);

/* N of the switch NAME=N. */
int machine_number(const char *name, int otherwise);

/* The file $SIM/FOLDER/NAME. */
void machine_read(const char *folder, const char *name, struct blob *ret);

/* ECDSA with $SIM/FOLDER/key.pem, as big-endian r and s of this size each: 32 or 48. */
void machine_sign(const char *folder, const uint8_t *data, size_t len, int size, uint8_t *ret);

_Noreturn void machine_fail(const char *what);

#pragma GCC visibility pop
