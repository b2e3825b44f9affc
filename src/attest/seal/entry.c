#include "attest/seal/entry.h"

#include <endian.h>
#include <string.h>

#include "attest/seal/io.h"

/* The name follows. */
struct fixed {
	uint8_t type, name_len;
	uint64_t size;
} __attribute__((packed));

const char *seal_name_problem(const char *name)
{
	if (!*name || strchr(name, '/') || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
		return "it is not the name of one file or folder";
	if (strlen(name) > NAME_MAX)
		return "the name is longer than the limit of 255 bytes";
	if (strncmp(name, SEAL_RESERVED, strlen(SEAL_RESERVED)) == 0)
		return "the name is that of an unfinished unseal";
	return NULL;
}

int seal_entry_write(struct seal_stream *stream, const struct seal_entry *entry,
		     struct error *error)
{
	const struct fixed fixed = { entry->type, strlen(entry->name), htobe64(entry->size) };

	return seal_stream_write(stream, &fixed, sizeof(fixed), error)
		       ?: seal_stream_write(stream, entry->name, fixed.name_len, error);
}

int seal_entry_data(struct seal_stream *stream, uint64_t max, struct bytes *ret,
		    struct error *error)
{
	int r = seal_stream_read(stream, max, ret, error);

	return r < 0 || ret->len ? r
				 : error_set(error, -EBADMSG, "the sealed contents end too early");
}

static int take(struct seal_stream *stream, void *data, size_t len, struct error *error)
{
	struct bytes part;
	int r;

	for (size_t done = 0; done < len; done += part.len) {
		if ((r = seal_entry_data(stream, len - done, &part, error)) < 0)
			return r;
		memcpy((uint8_t *)data + done, part.data, part.len);
	}
	return 0;
}

int seal_entry_read(struct seal_stream *stream, struct seal_entry *ret, struct error *error)
{
	struct fixed fixed = {};
	const char *problem;
	bool has_data;
	int r;

	memset(ret, 0, sizeof(*ret));
	if ((r = take(stream, &fixed, sizeof(fixed), error)) < 0 ||
	    (r = take(stream, ret->name, fixed.name_len, error)) < 0)
		return r;
	ret->type = fixed.type;
	ret->size = be64toh(fixed.size);
	has_data = ret->type == SEAL_FILE || ret->type == SEAL_PROGRAM;

	if (!has_data && ret->type != SEAL_FOLDER && ret->type != SEAL_END)
		problem = "its type is unknown";
	else if (ret->size > (has_data ? INT64_MAX : 0))
		problem = "its size is out of range";
	else if (strlen(ret->name) != fixed.name_len)
		problem = "its name has a NUL";
	else if (ret->type == SEAL_END)
		problem = fixed.name_len ? "the end of a folder has no name" : NULL;
	else
		problem = seal_name_problem(ret->name);
	return problem ? io_fail(error, -EBADMSG, "refused the sealed entry", ret->name, problem)
		       : 0;
}
