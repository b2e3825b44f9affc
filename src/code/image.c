/* Recognises an image, finds its end, and hashes and parses one copy of it. */
#include "code/format.h"
#include "code/hash.h"

static const struct format *const formats[] = {
	&format_fatbin, &format_cubin, &format_amdgpu, &format_bundle, &format_ptx,
};

static int read_as(const struct format *format, const struct source *source, json_t **ret,
		   struct error *error)
{
	CLEANUP(listing_clear) struct listing listing = {};
	cleanup_free uint8_t *bytes = NULL;
	cleanup_json json_t *image = NULL;
	char hash[CODE_HASH_TEXT];
	struct source copy;
	uint64_t size;
	int r;

	if ((r = format->measure(source, &size, error)) < 0 ||
	    (r = source_check_size("the image", size, CODE_IMAGE_MAX, error)) < 0 ||
	    (r = source_load(source, 0, size, &bytes, error)) < 0)
		return r;

	/* The owner can rewrite the original, but the hash and the names are of the same bytes. */
	copy = source_of_bytes(bytes, size);
	if ((r = format->parse(&copy, &listing, error)) < 0 ||
	    (r = hash_source(&copy, hash, error)) < 0)
		return r;

	image = json_pack("{s:s, s:I, s:s}", "format", format->name, "size", (json_int_t)size,
			  "sha256", hash);
	r = listing_describe(&listing, image, error);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(image);
	return 0;
}

int image_read(const struct source *source, json_t **ret, struct error *error)
{
	uint8_t head[FORMAT_HEAD_SIZE];
	ssize_t len = source_read_some(source, 0, head, sizeof(head), error);

	if (len < 0)
		return len;
	if (len == 0)
		return error_set(error, -ENODATA, "empty or unreadable");
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		struct error cause;
		int r;

		if (!formats[i]->matches(head, len))
			continue;
		r = read_as(formats[i], source, ret, &cause);
		if (r == -ENOEXEC)
			break;
		return r < 0 ? error_set(error, r, "%s: %s", formats[i]->name, cause.text) : 0;
	}
	if (len >= 2 && head[0] == 0xff && head[1] == 0xfe)
		return error_set(error, -ENOEXEC, "UTF-16 text; if it is PTX, save it as UTF-8");
	return error_set(error, -ENOEXEC,
			 "not a fatbin, cubin, PTX, AMD code object or offload bundle");
}

int code_read_image(int fd, uint64_t offset, json_t **ret, struct error *error)
{
	struct source source = source_of_fd(fd, offset, UINT64_MAX);

	return image_read(&source, ret, error);
}
