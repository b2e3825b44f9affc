#pragma once

#include "code/code.h"
#include "code/source.h"

/* The SHA-256 of the whole source, in hex. */
int hash_source(const struct source *source, char text[static CODE_HASH_TEXT], struct error *error);
