/*
 * The tables of a 64-bit little-endian ELF object. libelf needs a length, which an image in a
 * process lacks, and takes a file that is cut before its section table for one with no sections.
 */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>

#include "code/source.h"

/* Starts zeroed. */
struct object {
	const struct source *source;
	Elf64_Ehdr header;
	Elf64_Shdr *sections;
	size_t section_count;
	Elf64_Phdr *segments; /* header.e_phnum of them */
};

struct object_strings {
	char *bytes;
	size_t size;
};

/* Starts zeroed. */
struct object_symbols {
	Elf64_Sym *items;
	size_t count;
	struct object_strings names;
};

/* The machine of the ELF file that starts with these bytes, or -1 if none does. */
int object_machine(const uint8_t *head, size_t len);

int object_open(const struct source *source, struct object *object, struct error *error);
void object_clear(struct object *object);

/* The end of the last thing that the object's headers describe. */
int object_measure(const struct source *source, uint64_t *ret, struct error *error);

int object_read_strings(const struct object *object, size_t section, struct object_strings *strings,
			struct error *error);
void object_strings_clear(struct object_strings *strings);

/* Empty if the offset is outside the table. */
const char *object_strings_at(const struct object_strings *strings, size_t offset);

/* The first table of this type, SHT_SYMTAB or SHT_DYNSYM. With none, the count stays 0. */
int object_read_symbols(const struct object *object, uint32_t type, struct object_symbols *symbols,
			struct error *error);
void object_symbols_clear(struct object_symbols *symbols);
