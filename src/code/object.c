#include "code/object.h"

#include <string.h>
#include <sys/param.h>

#include "base/cleanup.h"

#define SECTIONS_MAX (1 << 20)
#define TABLE_MAX (UINT64_C(128) << 20)

int object_machine(const uint8_t *head, size_t len)
{
	const size_t at = offsetof(Elf64_Ehdr, e_machine);

	if (len < at + 2 || memcmp(head, ELFMAG, SELFMAG) != 0)
		return -1;
	return head[at] | head[at + 1] << 8;
}

static int read_sections(struct object *object, struct error *error)
{
	const Elf64_Ehdr *header = &object->header;
	uint64_t count = header->e_shnum;
	int r;

	if (header->e_shoff == 0)
		return 0;
	if (header->e_shentsize != sizeof(Elf64_Shdr))
		return error_set(error, -EBADMSG, "section headers of the wrong size");
	if (count == 0) {
		Elf64_Shdr first;

		/* A count that 16 bits cannot hold is in the first header. */
		r = source_read(object->source, header->e_shoff, &first, sizeof(first), error);
		if (r < 0)
			return r;
		count = first.sh_size;
	}
	if (count > SECTIONS_MAX)
		return error_set(error, -EFBIG, "too large: over %d sections", SECTIONS_MAX);
	r = source_load(object->source, header->e_shoff, count * sizeof(Elf64_Shdr),
			&object->sections, error);
	if (r == 0)
		object->section_count = count;
	return r;
}

int object_open(const struct source *source, struct object *object, struct error *error)
{
	const Elf64_Ehdr *header = &object->header;
	int r = source_read(source, 0, &object->header, sizeof(*header), error);

	if (r < 0)
		return r;
	object->source = source;
	if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_ident[EI_DATA] != ELFDATA2LSB)
		return error_set(error, -EBADMSG, "not 64-bit little-endian ELF");
	if (header->e_phnum > 0 && header->e_phentsize != sizeof(Elf64_Phdr))
		return error_set(error, -EBADMSG, "program headers of the wrong size");
	r = source_load(source, header->e_phoff, header->e_phnum * sizeof(Elf64_Phdr),
			&object->segments, error);
	return r < 0 ? r : read_sections(object, error);
}

void object_clear(struct object *object)
{
	free(object->sections);
	free(object->segments);
}

static void extend(uint64_t *end, uint64_t offset, uint64_t size)
{
	if (size > 0)
		*end = MAX(*end, source_end(offset, size));
}

int object_measure(const struct source *source, uint64_t *ret, struct error *error)
{
	CLEANUP(object_clear) struct object object = {};
	uint64_t end = sizeof(Elf64_Ehdr);
	int r = object_open(source, &object, error);

	if (r < 0)
		return r;
	extend(&end, object.header.e_phoff, object.header.e_phnum * sizeof(Elf64_Phdr));
	extend(&end, object.header.e_shoff, object.section_count * sizeof(Elf64_Shdr));
	for (size_t i = 0; i < object.header.e_phnum; i++)
		extend(&end, object.segments[i].p_offset, object.segments[i].p_filesz);
	for (size_t i = 1; i < object.section_count; i++) {
		const Elf64_Shdr *section = &object.sections[i];

		/* Some of NVIDIA's own types, such as shared memory, have a size and no bytes. */
		if (section->sh_type != SHT_NOBITS && section->sh_type < SHT_LOPROC)
			extend(&end, section->sh_offset, section->sh_size);
	}
	*ret = end;
	return 0;
}

static int load_table(const struct object *object, const Elf64_Shdr *section, void *ret,
		      struct error *error)
{
	int r = source_check_size("an ELF table", section->sh_size, TABLE_MAX, error);

	if (r < 0)
		return r;
	return source_load(object->source, section->sh_offset, section->sh_size, ret, error);
}

int object_read_strings(const struct object *object, size_t section, struct object_strings *strings,
			struct error *error)
{
	if (section >= object->section_count)
		return error_set(error, -EBADMSG, "a string table is missing");
	strings->size = object->sections[section].sh_size;
	return load_table(object, &object->sections[section], &strings->bytes, error);
}

void object_strings_clear(struct object_strings *strings)
{
	free(strings->bytes);
}

const char *object_strings_at(const struct object_strings *strings, size_t offset)
{
	return offset < strings->size ? strings->bytes + offset : "";
}

int object_read_symbols(const struct object *object, uint32_t type, struct object_symbols *symbols,
			struct error *error)
{
	for (size_t i = 0; i < object->section_count; i++) {
		const Elf64_Shdr *section = &object->sections[i];
		int r;

		if (section->sh_type != type)
			continue;
		if (section->sh_entsize != sizeof(Elf64_Sym))
			return error_set(error, -EBADMSG, "symbols of the wrong size");
		r = load_table(object, section, &symbols->items, error);
		if (r < 0)
			return r;
		symbols->count = section->sh_size / sizeof(Elf64_Sym);
		return object_read_strings(object, section->sh_link, &symbols->names, error);
	}
	return 0;
}

void object_symbols_clear(struct object_symbols *symbols)
{
	free(symbols->items);
	object_strings_clear(&symbols->names);
}
