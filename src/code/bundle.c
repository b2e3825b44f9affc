/* Clang's offload bundle, which HIP uses: a table of targets, plain or compressed as a whole. */
#include <string.h>

#include "code/expand.h"
#include "code/format.h"

#define MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define MAGIC_COMPRESSED "CCOB"
#define ENTRIES_MAX 4096
#define TARGET_MAX 255

struct entry {
	uint64_t offset;
	uint64_t size;
	uint64_t target_size;
};

struct compression {
	enum expand_method method;
	uint64_t header_size;
	uint64_t total_size; /* 0 in version 1, which does not state it */
	uint64_t expanded_size;
};

static bool starts_with(const struct source *source, const char *magic)
{
	char head[sizeof(MAGIC)];
	struct error unused;

	return source_read(source, 0, head, strlen(magic), &unused) == 0 &&
	       memcmp(head, magic, strlen(magic)) == 0;
}

static bool bundle_matches(const uint8_t *head, size_t len)
{
	struct source source = source_of_bytes(head, len);

	return starts_with(&source, MAGIC) || starts_with(&source, MAGIC_COMPRESSED);
}

/* A target reads "hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+". */
static int parse_entry(const struct source *payload, const char *target, struct listing *listing,
		       struct error *error)
{
	const char *processor = strstr(target, "gfx") ?: strstr(target, "sm_") ?: target;
	int r;

	if (payload->size == 0 || strncmp(target, "host-", strlen("host-")) == 0)
		return 0;
	/* Entries can overlap, so the bundle's size does not bound the work. */
	if ((r = listing_charge(listing, payload->size, error)) < 0 ||
	    (r = listing_add_architecture(listing, error, "%.*s", (int)strcspn(processor, ":"),
					  processor)) < 0)
		return r;
	if (format_amdgpu.matches(payload->bytes, payload->size))
		return amdgpu_list_kernels(payload, listing, error);
	if (format_cubin.matches(payload->bytes, payload->size))
		return cubin_list_kernels(payload, listing, error);
	listing->opaque = true;
	return 0;
}

/* Finds the end of a plain bundle and, given a listing, parses its entries. */
static int walk(const struct source *source, struct listing *listing, uint64_t *ret_end,
		struct error *error)
{
	uint64_t count, end = 0, at = strlen(MAGIC) + sizeof(count);
	int r = source_read(source, strlen(MAGIC), &count, sizeof(count), error);

	if (r < 0)
		return r;
	if (count > ENTRIES_MAX)
		return error_set(error, -EFBIG, "too large: over %d entries", ENTRIES_MAX);
	for (uint64_t i = 0; i < count; i++) {
		char target[TARGET_MAX + 1] = {};
		struct source payload;
		struct entry entry;

		r = source_read(source, at, &entry, sizeof(entry), error);
		if (r < 0)
			return r;
		at += sizeof(entry);
		if ((r = source_check_size("a target", entry.target_size, TARGET_MAX, error)) < 0 ||
		    (r = source_read(source, at, target, entry.target_size, error)) < 0)
			return r;
		at += entry.target_size;
		if (source_end(entry.offset, entry.size) > end)
			end = source_end(entry.offset, entry.size);
		if (!listing)
			continue;
		if ((r = source_slice(source, entry.offset, entry.size, &payload, error)) < 0 ||
		    (r = parse_entry(&payload, target, listing, error)) < 0)
			return r;
	}
	*ret_end = end > at ? end : at;
	return 0;
}

static int read_compression(const struct source *source, struct compression *ret,
			    struct error *error)
{
	struct {
		char magic[4];
		uint16_t version, method;
		/* The total and the expanded size; then 8 bytes of a hash. */
		union {
			uint32_t narrow[2];
			uint64_t wide[2];
		};
	} header;
	int r = source_read(source, 0, &header, sizeof(header), error);

	if (r < 0)
		return r;
	if (header.method > 1)
		return error_set(error, -EBADMSG, "unknown compression %u", header.method);

	enum expand_method method = header.method ? EXPAND_ZSTD : EXPAND_ZLIB;
	if (header.version == 1)
		*ret = (struct compression){ method, 20, 0, header.narrow[0] };
	else if (header.version == 2)
		*ret = (struct compression){ method, 24, header.narrow[0], header.narrow[1] };
	else if (header.version == 3)
		*ret = (struct compression){ method, 32, header.wide[0], header.wide[1] };
	else
		return error_set(error, -EBADMSG, "unknown version %u", header.version);
	if (header.version > 1 && ret->total_size <= ret->header_size)
		return error_set(error, -EBADMSG, "smaller than its own header");
	return source_check_size("its expanded size", ret->expanded_size, CODE_IMAGE_MAX, error);
}

/* Only the decompressor can tell where version 1 ends. */
static int measure_stream(const struct source *source, const struct compression *compression,
			  uint64_t *ret, struct error *error)
{
	/* More than either method adds to data that it cannot shrink. */
	size_t most = compression->expanded_size + compression->expanded_size / 128 + 1024;
	cleanup_free uint8_t *bytes = malloc(most);
	cleanup_free uint8_t *expanded = NULL;
	struct source stream;
	ssize_t len;

	if (!bytes)
		return error_set(error, -ENOMEM, "%m");
	len = source_read_some(source, compression->header_size, bytes, most, error);
	if (len < 0)
		return len;
	stream = source_of_bytes(bytes, len);
	len = expand(compression->method, &stream, compression->expanded_size, &expanded, error);
	if (len < 0)
		return len;
	*ret = compression->header_size + len;
	return 0;
}

static int bundle_measure(const struct source *source, uint64_t *ret, struct error *error)
{
	struct compression compression = {};
	int r;

	if (!starts_with(source, MAGIC_COMPRESSED))
		return walk(source, NULL, ret, error);
	r = read_compression(source, &compression, error);
	if (r < 0)
		return r;
	if (compression.total_size == 0)
		return measure_stream(source, &compression, ret, error);
	*ret = compression.total_size;
	return 0;
}

static int bundle_parse(const struct source *image, struct listing *listing, struct error *error)
{
	cleanup_free uint8_t *expanded = NULL;
	struct compression header = {};
	struct source plain = *image, stream;
	uint64_t end;
	ssize_t r;

	if (starts_with(image, MAGIC_COMPRESSED)) {
		if ((r = read_compression(image, &header, error)) < 0 ||
		    (r = source_slice(image, header.header_size, image->size - header.header_size,
				      &stream, error)) < 0 ||
		    (r = expand(header.method, &stream, header.expanded_size, &expanded, error)) <
			    0)
			return r;
		plain = source_of_bytes(expanded, header.expanded_size);
	}
	if (!starts_with(&plain, MAGIC))
		return error_set(error, -EBADMSG, "the compressed data is not a bundle");
	return walk(&plain, listing, &end, error);
}

const struct format format_bundle = { "bundle", bundle_matches, bundle_measure, bundle_parse };
