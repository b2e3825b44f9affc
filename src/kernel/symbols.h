/* The functions of a loaded module, from /proc/kallsyms. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/cleanup.h"

struct symbol {
	uint64_t address;
	char *name;
};

/* Sorted by address, so each function ends where the next begins. */
struct symbols {
	struct symbol *items;
	size_t count;
};

/* -EPERM if the kernel hides its addresses. */
int symbols_load(struct symbols *symbols, const char *module);
void symbols_clear(struct symbols *symbols);

const struct symbol *symbols_find(const struct symbols *symbols, const char *name);
