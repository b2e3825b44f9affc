/* An AMD code object: ELF, with a descriptor named KERNEL.kd for each kernel. */
#include <string.h>

#include "code/format.h"
#include "code/object.h"

/* How version 2 of the format marked a kernel. */
#define STT_AMDGPU_HSA_KERNEL 10
#define DESCRIPTOR_SUFFIX ".kd"

/* By the lowest byte of the flags: EF_AMDGPU_MACH in LLVM's ELF.h. */
static const char *const processors[256] = {
	[0x20] = "600",        [0x21] = "601",          [0x22] = "700",
	[0x23] = "701",        [0x24] = "702",          [0x25] = "703",
	[0x26] = "704",        [0x28] = "801",          [0x29] = "802",
	[0x2a] = "803",        [0x2b] = "810",          [0x2c] = "900",
	[0x2d] = "902",        [0x2e] = "904",          [0x2f] = "906",
	[0x30] = "908",        [0x31] = "909",          [0x32] = "90c",
	[0x33] = "1010",       [0x34] = "1011",         [0x35] = "1012",
	[0x36] = "1030",       [0x37] = "1031",         [0x38] = "1032",
	[0x39] = "1033",       [0x3a] = "602",          [0x3b] = "705",
	[0x3c] = "805",        [0x3d] = "1035",         [0x3e] = "1034",
	[0x3f] = "90a",        [0x40] = "940",          [0x41] = "1100",
	[0x42] = "1013",       [0x43] = "1150",         [0x44] = "1103",
	[0x45] = "1036",       [0x46] = "1101",         [0x47] = "1102",
	[0x48] = "1200",       [0x4a] = "1151",         [0x4b] = "941",
	[0x4c] = "942",        [0x4e] = "1201",         [0x4f] = "950",
	[0x51] = "9-generic",  [0x52] = "10-1-generic", [0x53] = "10-3-generic",
	[0x54] = "11-generic", [0x55] = "1152",         [0x58] = "1153",
	[0x59] = "12-generic", [0x5f] = "9-4-generic",
};

static bool amdgpu_matches(const uint8_t *head, size_t len)
{
	return object_machine(head, len) == EM_AMDGPU;
}

static int list_table(const struct object *object, uint32_t type, struct listing *listing,
		      struct error *error)
{
	const size_t suffix = strlen(DESCRIPTOR_SUFFIX), longest = LISTING_NAME_MAX + suffix + 1;
	CLEANUP(object_symbols_clear) struct object_symbols symbols = {};
	int r = object_read_symbols(object, type, &symbols, error);

	for (size_t i = 0; r == 0 && i < symbols.count; i++) {
		const Elf64_Sym *symbol = &symbols.items[i];
		const char *name = object_strings_at(&symbols.names, symbol->st_name);
		int kind = ELF64_ST_TYPE(symbol->st_info);
		size_t len;

		if (symbol->st_shndx == SHN_UNDEF ||
		    (kind != STT_OBJECT && kind != STT_AMDGPU_HSA_KERNEL))
			continue;
		len = strnlen(name, longest);
		if (kind == STT_AMDGPU_HSA_KERNEL || len == longest)
			r = listing_add_kernel(listing, name, len, error);
		else if (len > suffix && strcmp(name + len - suffix, DESCRIPTOR_SUFFIX) == 0)
			r = listing_add_kernel(listing, name, len - suffix, error);
		else
			r = listing_charge(listing, len, error);
	}
	return r;
}

/* A stripped object has only the second table, and one not yet linked only the first. */
int amdgpu_list_kernels(const struct source *image, struct listing *listing, struct error *error)
{
	CLEANUP(object_clear) struct object object = {};
	int r;

	if ((r = object_open(image, &object, error)) < 0 ||
	    (r = list_table(&object, SHT_SYMTAB, listing, error)) < 0)
		return r;
	if (object.section_count == 0)
		listing->opaque = true;
	return list_table(&object, SHT_DYNSYM, listing, error);
}

static int amdgpu_parse(const struct source *image, struct listing *listing, struct error *error)
{
	uint8_t machine;
	int r = source_read(image, offsetof(Elf64_Ehdr, e_flags), &machine, 1, error);

	if (r < 0)
		return r;
	if (processors[machine])
		r = listing_add_architecture(listing, error, "gfx%s", processors[machine]);
	else
		r = listing_add_architecture(listing, error, "amdgcn_0x%02x", machine);
	return r < 0 ? r : amdgpu_list_kernels(image, listing, error);
}

const struct format format_amdgpu = { "amdgpu", amdgpu_matches, object_measure, amdgpu_parse };
