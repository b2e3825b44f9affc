/* What a secret looks like: the names that announce one, and the shapes of well-known tokens. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether an option, variable, header or JSON key of this name holds a secret. */
bool secret_name(const char *name, size_t len);

/* The same for a URL's query, where signatures grant access too. */
bool secret_parameter(const char *name, size_t len);

/*
 * The length of the token that text starts with, or 0. If text may have been cut short, the first
 * part of a token at its end counts too.
 */
size_t secret_token(const char *text, size_t len, bool cut);
