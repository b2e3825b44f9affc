/* A YAML document as a tree of bounded size, with aliases and merge keys already resolved. */
#pragma once

#include "policy/report.h"

enum node_kind {
	NODE_NULL, /* nothing, "~" or "null" */
	NODE_SCALAR,
	NODE_LIST,
	NODE_MAP,
};

struct node {
	enum node_kind kind;
	struct mark mark;
	bool plain;       /* a scalar without quotes */
	const char *text; /* UTF-8; empty for a list or a map */
	/* A list's entries, or a map's keys and values by turns. Keys are distinct scalars. */
	const struct node *const *items;
	size_t count;
};

struct document;

/* Refuses a file with no content, so there is always a root. */
int document_parse(struct report *report, const char *bytes, size_t len, struct document **ret);
const struct node *document_root(const struct document *document);

void document_free(struct document *document);
DEFINE_CLEANUP(struct document *, document_free)
