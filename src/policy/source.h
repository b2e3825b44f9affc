/* The policy's characters: what must be settled before YAML is parsed, and why parsing failed. */
#pragma once

#include <yaml.h>

#include "policy/report.h"

/* Returns the file as a UTF-8 string with no byte order mark, whose lines end in "\n". */
int source_decode(struct report *report, const char *bytes, size_t len, char **ret);

/*
 * Refuses the curly quotes and unusual spaces that word processors and web pages put in place of
 * the ASCII ones. The text starts at mark.
 */
int source_check_lookalikes(struct report *report, struct mark mark, const char *text, size_t len);

/* Puts the parser's error in plain words. Returns a negative errno. */
int source_explain(struct report *report, const char *text, const yaml_parser_t *parser);

static inline struct mark source_mark(yaml_mark_t mark)
{
	return (struct mark){ (unsigned int)mark.line + 1, (unsigned int)mark.column + 1 };
}
