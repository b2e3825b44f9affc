/* NVIDIA machine code: an ELF object whose kernels are marked in the symbol table. */
#include <string.h>

#include "code/format.h"
#include "code/object.h"

#define STO_CUDA_ENTRY 0x10

/* Before this ABI version the SM number is the lowest byte of the flags; from it, the second. */
#define ABI_V2 8
#define FLAG_SPECIFIC_V1 0x800
#define FLAG_SPECIFIC_V2 0x8

/* CUDA 13 moved that flag to a section of attributes: a format, a name and 16 bits each. */
#define SHT_CUDA_COMPAT (SHT_LOPROC + 0x86)
#define COMPAT_FORMAT_SIZED 4
#define COMPAT_SPECIFIC 9

static bool cubin_matches(const uint8_t *head, size_t len)
{
	return object_machine(head, len) == EM_CUDA;
}

static int list_kernels(const struct object *object, struct listing *listing, struct error *error)
{
	CLEANUP(object_symbols_clear) struct object_symbols symbols = {};
	int r = object_read_symbols(object, SHT_SYMTAB, &symbols, error);

	for (size_t i = 0; r == 0 && i < symbols.count; i++) {
		const Elf64_Sym *symbol = &symbols.items[i];
		const char *name = object_strings_at(&symbols.names, symbol->st_name);

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF &&
		    (symbol->st_other & STO_CUDA_ENTRY))
			r = listing_add_kernel(listing, name, strnlen(name, LISTING_NAME_MAX + 1),
					       error);
	}
	return r;
}

int cubin_list_kernels(const struct source *image, struct listing *listing, struct error *error)
{
	CLEANUP(object_clear) struct object object = {};
	int r = object_open(image, &object, error);

	return r < 0 ? r : list_kernels(&object, listing, error);
}

static bool compat_is_specific(const struct source *image, const Elf64_Shdr *section)
{
	struct {
		uint8_t format, name;
		uint16_t value;
	} attribute;
	struct source table;
	struct error unused;

	if (source_slice(image, section->sh_offset, section->sh_size, &table, &unused) < 0)
		return false;
	for (uint64_t at = 0; source_read(&table, at, &attribute, sizeof(attribute), &unused) == 0;
	     at += sizeof(attribute)) {
		if (attribute.name == COMPAT_SPECIFIC)
			return attribute.value & 0xff;
		if (attribute.format == COMPAT_FORMAT_SIZED)
			at += attribute.value;
	}
	return false;
}

/* Whether the code runs on this one architecture only, as sm_90a does. */
static bool is_specific(const struct object *object)
{
	if (object->header.e_ident[EI_ABIVERSION] < ABI_V2)
		return object->header.e_flags & FLAG_SPECIFIC_V1;
	if (object->header.e_flags & FLAG_SPECIFIC_V2)
		return true;
	for (size_t i = 0; i < object->section_count; i++)
		if (object->sections[i].sh_type == SHT_CUDA_COMPAT)
			return compat_is_specific(object->source, &object->sections[i]);
	return false;
}

static int cubin_parse(const struct source *image, struct listing *listing, struct error *error)
{
	CLEANUP(object_clear) struct object object = {};
	int shift, r = object_open(image, &object, error);

	if (r < 0)
		return r;
	shift = object.header.e_ident[EI_ABIVERSION] < ABI_V2 ? 0 : 8;
	r = listing_add_architecture(listing, error, "sm_%u%s",
				     (object.header.e_flags >> shift) & 0xff,
				     is_specific(&object) ? "a" : "");
	return r < 0 ? r : list_kernels(&object, listing, error);
}

const struct format format_cubin = { "cubin", cubin_matches, object_measure, cubin_parse };
