/* Finds the images in a file. They lie end to end, with zeros between them for alignment. */
#include <inttypes.h>
#include <string.h>

#include "code/format.h"
#include "code/object.h"

static const char *const code_sections[] = { ".nv_fatbin", "__nv_relfatbin", ".hip_fatbin" };

struct visitor {
	code_visit *visit;
	void *context;
};

static int skip_zeros(const struct source *source, uint64_t *at, struct error *error)
{
	static const char zeros[1 << 14];
	char chunk[sizeof(zeros)];

	while (*at < source->size) {
		size_t len =
			source->size - *at < sizeof(chunk) ? source->size - *at : sizeof(chunk);
		int r = source_read(source, *at, chunk, len, error);

		if (r < 0)
			return r;
		if (memcmp(chunk, zeros, len) != 0) {
			for (const char *byte = chunk; *byte == 0; byte++)
				++*at;
			break;
		}
		*at += len;
	}
	return 0;
}

/* Moves *at to the next image. The section is NULL in a file of bare images. */
static int visit_image(const struct source *range, const char *section, uint64_t *at,
		       const struct visitor *visitor, struct error *error)
{
	struct source rest = source_of_fd(range->fd, range->start + *at, range->size - *at);
	cleanup_json json_t *image = NULL;
	struct error cause;
	int r = image_read(&rest, &image, &cause);

	if (r < 0 && rest.start == 0)
		return error_set(error, r, "%s", cause.text);
	if (r < 0)
		return error_set(error, r, "at offset 0x%" PRIx64 ": %s", rest.start, cause.text);
	if (json_object_set_new(image, "offset", json_integer(rest.start)) < 0 ||
	    (section && json_object_set_new(image, "section", json_string(section)) < 0))
		return error_set(error, -ENOMEM, "%m");
	*at += json_integer_value(json_object_get(image, "size"));
	r = visitor->visit(image, visitor->context, error);
	return r < 0 ? r : skip_zeros(range, at, error);
}

static int scan_bare(const struct source *file, const struct visitor *visitor,
		     uint64_t *ret_ignored, struct error *error)
{
	uint64_t at = 0;
	int r;

	do
		r = visit_image(file, NULL, &at, visitor, error);
	while (r == 0 && at < file->size);
	if (r != -ENOEXEC || at == 0)
		return r;
	*ret_ignored = file->size - at;
	return 0;
}

static int scan_section(const struct source *file, const Elf64_Shdr *section, const char *name,
			const struct visitor *visitor, struct error *error)
{
	struct source range;
	uint64_t at = 0;
	int r = source_slice(file, section->sh_offset, section->sh_size, &range, error);

	if (r < 0)
		return r;
	r = skip_zeros(&range, &at, error);
	while (r == 0 && at < range.size)
		r = visit_image(&range, name, &at, visitor, error);
	return r;
}

static bool holds_code(const char *section)
{
	for (size_t i = 0; i < ARRAY_SIZE(code_sections); i++)
		if (strcmp(section, code_sections[i]) == 0)
			return true;
	return false;
}

static int scan_host(const struct source *file, const struct visitor *visitor, struct error *error)
{
	CLEANUP(object_clear) struct object object = {};
	CLEANUP(object_strings_clear) struct object_strings names = {};
	uint64_t scanned = 0;
	size_t index;
	int r = object_open(file, &object, error);

	if (r < 0)
		return r;
	if (object.section_count == 0)
		return error_set(error, -ENOEXEC, "no section headers to find GPU code by");
	index = object.header.e_shstrndx;
	if (index == SHN_XINDEX)
		index = object.sections[0].sh_link;
	r = object_read_strings(&object, index, &names, error);

	for (size_t i = 0; r == 0 && i < object.section_count; i++) {
		const Elf64_Shdr *section = &object.sections[i];
		const char *name = object_strings_at(&names, section->sh_name);

		if (section->sh_type == SHT_NOBITS || !holds_code(name))
			continue;
		scanned = source_end(scanned, section->sh_size);
		if (scanned > file->size)
			return error_set(error, -EBADMSG, "its sections are larger than the file");
		r = scan_section(file, section, name, visitor, error);
	}
	return r;
}

int code_scan_file(int fd, uint64_t size, code_visit *visit, void *context, uint64_t *ret_ignored,
		   struct error *error)
{
	const struct source file = source_of_fd(fd, 0, size);
	const struct visitor visitor = { visit, context };
	uint8_t head[sizeof(Elf64_Ehdr)];
	ssize_t len = source_read_some(&file, 0, head, sizeof(head), error);
	int machine;

	if (len < 0)
		return len;
	*ret_ignored = 0;
	machine = object_machine(head, len);
	if (machine < 0 || machine == EM_CUDA || machine == EM_AMDGPU)
		return scan_bare(&file, &visitor, ret_ignored, error);
	return scan_host(&file, &visitor, error);
}
