#include "kernel/symbols.h"

#include <ctype.h>
#include <string.h>

#define GROWTH 4096

static int symbols_add(struct symbols *symbols, uint64_t address, const char *name)
{
	char *copy = strdup(name);

	if (copy && symbols->count % GROWTH == 0) {
		void *items = reallocarray(symbols->items, symbols->count + GROWTH,
					   sizeof(struct symbol));

		if (!items)
			free(TAKE_PTR(copy));
		else
			symbols->items = items;
	}
	if (!copy)
		return -ENOMEM;
	symbols->items[symbols->count++] = (struct symbol){ address, copy };
	return 0;
}

static int by_address(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->address > b->address) - (a->address < b->address);
}

/* A line is "ADDRESS TYPE NAME\t[MODULE]". */
int symbols_load(struct symbols *symbols, const char *module)
{
	cleanup_fclose FILE *file = fopen("/proc/kallsyms", "re");
	char line[1024], suffix[80];
	int r = file ? 0 : -errno;

	snprintf(suffix, sizeof(suffix), "\t[%s]\n", module);
	while (r == 0 && fgets(line, sizeof(line), file)) {
		char *tab = strchr(line, '\t'), *type;
		uint64_t address;

		if (!tab || strcmp(tab, suffix) != 0)
			continue;
		*tab = '\0';
		address = strtoull(line, &type, 16);
		if (tab - type > 3 && tolower(type[1]) == 't')
			r = address ? symbols_add(symbols, address, type + 3) : -EPERM;
	}
	if (symbols->count)
		qsort(symbols->items, symbols->count, sizeof(struct symbol), by_address);
	return r;
}

void symbols_clear(struct symbols *symbols)
{
	while (symbols->count)
		free(symbols->items[--symbols->count].name);
	free(TAKE_PTR(symbols->items));
}

const struct symbol *symbols_find(const struct symbols *symbols, const char *name)
{
	for (size_t i = 0; i < symbols->count; i++)
		if (strcmp(symbols->items[i].name, name) == 0)
			return &symbols->items[i];
	return NULL;
}
