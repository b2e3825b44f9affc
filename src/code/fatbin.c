/* NVIDIA's container: an entry for each architecture. The layout is measured, not documented. */
#include <string.h>

#include "code/expand.h"
#include "code/format.h"

#define MAGIC "\x50\xed\x55\xba"
#define ENTRIES_MAX 4096

struct header {
	char magic[4];
	uint16_t version;
	uint16_t header_size;
	uint64_t body_size;
};

struct entry {
	uint16_t kind;
	uint16_t version;
	uint32_t header_size;
	uint64_t padded_size;
	uint32_t compressed_size;
	uint32_t unknown_20[2];
	uint32_t sm;
	uint64_t unknown_32;
	uint64_t flags;
	uint64_t unknown_48;
	uint64_t expanded_size;
};

enum {
	KIND_PTX = 1,
	KIND_CUBIN = 2,
	KIND_LTO = 8,
};

enum {
	FLAG_LZ4 = 0x2000,
	FLAG_ZSTD = 0x8000,
	FLAG_SPECIFIC = 0x100000,
	FLAG_FAMILY = 0x200000,
};

static bool fatbin_matches(const uint8_t *head, size_t len)
{
	return len >= strlen(MAGIC) && memcmp(head, MAGIC, strlen(MAGIC)) == 0;
}

static int read_header(const struct source *source, struct header *header, struct error *error)
{
	int r = source_read(source, 0, header, sizeof(*header), error);

	if (r < 0)
		return r;
	if (header->version != 1)
		return error_set(error, -EBADMSG, "unknown version %u", header->version);
	if (header->header_size < sizeof(*header))
		return error_set(error, -EBADMSG, "the header is too small");
	return 0;
}

static int fatbin_measure(const struct source *source, uint64_t *ret, struct error *error)
{
	struct header header;
	int r = read_header(source, &header, error);

	if (r == 0)
		*ret = source_end(header.header_size, header.body_size);
	return r;
}

static int add_architecture(const struct entry *entry, struct listing *listing, struct error *error)
{
	const char *prefix = "sm", *suffix = "";

	if (entry->kind == KIND_PTX)
		prefix = "compute";
	else if (entry->kind == KIND_LTO)
		prefix = "lto";
	if (entry->flags & FLAG_SPECIFIC)
		suffix = "a";
	else if (entry->flags & FLAG_FAMILY)
		suffix = "f";
	return listing_add_architecture(listing, error, "%s_%u%s", prefix, entry->sm, suffix);
}

static int parse_payload(const struct entry *entry, struct source payload, struct listing *listing,
			 struct error *error)
{
	cleanup_free uint8_t *expanded = NULL;
	uint64_t size = entry->expanded_size;
	ssize_t r;

	if (entry->kind != KIND_PTX && entry->kind != KIND_CUBIN) {
		listing->opaque = true;
		return 0;
	}
	if (entry->flags & (FLAG_LZ4 | FLAG_ZSTD)) {
		enum expand_method method = entry->flags & FLAG_ZSTD ? EXPAND_ZSTD : EXPAND_LZ4;

		if ((r = source_check_size("its expanded size", size, CODE_ENTRY_MAX, error)) < 0 ||
		    (r = listing_charge(listing, size, error)) < 0 ||
		    (r = source_slice(&payload, 0, entry->compressed_size, &payload, error)) < 0 ||
		    (r = expand(method, &payload, size, &expanded, error)) < 0)
			return r;
		payload = source_of_bytes(expanded, size);
	}
	if (entry->kind == KIND_CUBIN)
		return cubin_list_kernels(&payload, listing, error);
	r = ptx_list_kernels(&payload, listing, error);
	return r == -ENOEXEC ? -EBADMSG : r;
}

/* Moves *at past the entry. */
static int parse_entry(const struct source *image, uint64_t *at, struct listing *listing,
		       struct error *error)
{
	struct source payload;
	struct entry entry;
	int r = source_read(image, *at, &entry, sizeof(entry), error);

	if (r < 0)
		return r;
	if (entry.header_size < sizeof(entry))
		return error_set(error, -EBADMSG, "the header is too small");
	r = source_slice(image, *at + entry.header_size, entry.padded_size, &payload, error);
	if (r < 0)
		return r;
	*at += entry.header_size + entry.padded_size;
	r = add_architecture(&entry, listing, error);
	return r < 0 ? r : parse_payload(&entry, payload, listing, error);
}

static int fatbin_parse(const struct source *image, struct listing *listing, struct error *error)
{
	struct header header;
	struct error cause;
	int count = 0, r = read_header(image, &header, error);

	if (r < 0)
		return r;
	for (uint64_t at = header.header_size; at < image->size;) {
		if (++count > ENTRIES_MAX)
			return error_set(error, -EFBIG, "too large: over %d entries", ENTRIES_MAX);
		r = parse_entry(image, &at, listing, &cause);
		if (r < 0)
			return error_set(error, r, "entry %d: %s", count, cause.text);
	}
	return 0;
}

const struct format format_fatbin = { "fatbin", fatbin_matches, fatbin_measure, fatbin_parse };
