/* Where a host library's GPU entry points are in its file, for uprobes. */
#include <string.h>

#include "base/text.h"
#include "code/code.h"
#include "code/object.h"

#define EXPORTS_MAX 8192
#define NAME_LENGTH_MAX 255
#define SEGMENTS_MAX 256

static bool is_entry_point(const Elf64_Sym *symbol, const char *name)
{
	static const char *const prefixes[] = { "cu", "hip", "__hip" };

	if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
	    strnlen(name, NAME_LENGTH_MAX + 1) > NAME_LENGTH_MAX)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

/* Returns -1 unless the address is in an executable segment. */
static int64_t offset_of_code(const struct object *object, uint64_t address)
{
	for (size_t i = 0; i < object->header.e_phnum; i++) {
		const Elf64_Phdr *segment = &object->segments[i];

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
		    address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz &&
		    source_end(segment->p_offset, segment->p_filesz) <= INT64_MAX)
			return segment->p_offset + (address - segment->p_vaddr);
	}
	return -1;
}

int code_read_exports(int fd, json_t **ret, struct error *error)
{
	struct source file = source_of_fd(fd, 0, UINT64_MAX);
	CLEANUP(object_clear) struct object object = {};
	CLEANUP(object_symbols_clear) struct object_symbols symbols = {};
	cleanup_json json_t *exports = json_object();
	int r;

	if ((r = object_open(&file, &object, error)) < 0 ||
	    (r = object_read_symbols(&object, SHT_DYNSYM, &symbols, error)) < 0)
		return r;
	if (symbols.count == 0)
		return error_set(error, -ENOEXEC, "no section of dynamic symbols");
	if (object.header.e_phnum > SEGMENTS_MAX)
		return error_set(error, -EFBIG, "too large: over %d segments", SEGMENTS_MAX);

	for (size_t i = 0, found = 0; i < symbols.count; i++) {
		const char *name = object_strings_at(&symbols.names, symbols.items[i].st_name);
		cleanup_free char *escaped = NULL;
		int64_t offset;

		if (!is_entry_point(&symbols.items[i], name))
			continue;
		if (++found > EXPORTS_MAX)
			return error_set(error, -EFBIG, "too large: over %d GPU entry points",
					 EXPORTS_MAX);
		offset = offset_of_code(&object, symbols.items[i].st_value);
		if (offset < 0)
			continue;
		escaped = text_escape(name, strlen(name));
		if (json_object_set_new(exports, escaped, json_integer(offset)) < 0)
			return error_set(error, -ENOMEM, "%m");
	}
	*ret = TAKE_PTR(exports);
	return 0;
}
