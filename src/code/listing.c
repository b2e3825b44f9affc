#include "code/listing.h"

#include <stdarg.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "code/demangle.h"
#include "code/source.h"

#define ARCHITECTURES_MAX 256
#define ARCHITECTURE_TEXT 32
/* The rest of the result is for the architectures, each byte as \\xNN, and the fixed keys. */
#define KERNELS_SIZE_MAX (CODE_RESULT_MAX - (64 << 10))
#define DEMANGLE_TIME_NS (2 * NS_PER_S)

void listing_clear(struct listing *listing)
{
	json_decref(listing->architectures);
	json_decref(listing->kernels);
}

int listing_charge(struct listing *listing, uint64_t bytes, struct error *error)
{
	listing->work = source_end(listing->work, bytes);
	return source_check_size("the sum of the image's expanded entries", listing->work,
				 CODE_WORK_MAX, error);
}

static int set_add(json_t **set, const char *member, struct error *error)
{
	if (!*set)
		*set = json_object();
	if (json_object_set_new_nocheck(*set, member, json_null()) < 0)
		return error_set(error, -ENOMEM, "%m");
	return 0;
}

int listing_add_architecture(struct listing *listing, struct error *error, const char *format, ...)
{
	cleanup_free char *escaped = NULL;
	char text[ARCHITECTURE_TEXT];
	va_list args;
	int r;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	escaped = text_escape(text, strlen(text));
	r = set_add(&listing->architectures, escaped, error);
	if (r == 0 && json_object_size(listing->architectures) > ARCHITECTURES_MAX)
		return error_set(error, -EFBIG, "too large: over %d architectures",
				 ARCHITECTURES_MAX);
	return r;
}

/* Takes room in the result for the text as a JSON string, and for its key and punctuation. */
static bool reserve(struct listing *listing, const char *text, size_t overhead)
{
	size_t size = overhead;

	for (; *text; text++)
		size += *text == '\\' || *text == '"' ? 2 : 1;
	if (size > KERNELS_SIZE_MAX - listing->result_size)
		return false;
	listing->result_size += size;
	return true;
}

int listing_add_kernel(struct listing *listing, const char *name, size_t len, struct error *error)
{
	cleanup_free char *escaped = NULL;
	/* Symbols can share one long string, so the table's size does not bound this. */
	int r = listing_charge(listing, len, error);

	if (r < 0 || len == 0)
		return r;
	if (len > LISTING_NAME_MAX) {
		listing->truncated = true;
		return 0;
	}
	escaped = text_escape(name, len);
	if (!escaped)
		return error_set(error, -ENOMEM, "%m");
	if (json_object_get(listing->kernels, escaped))
		return 0;
	if (!reserve(listing, escaped, strlen("{\"name\":\"\"},"))) {
		listing->truncated = true;
		return 0;
	}
	return set_add(&listing->kernels, escaped, error);
}

/* Comes last and stops quietly, so that no name, which a policy may match, gives way to it. */
static void add_demangled(struct listing *listing, json_t *kernels)
{
	int64_t deadline = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + DEMANGLE_TIME_NS;
	char text[DEMANGLE_TEXT];
	json_t *kernel;
	size_t i;

	json_array_foreach(kernels, i, kernel) {
		const char *name = json_text_at(kernel, "name");
		cleanup_free char *escaped = NULL;

		if (clock_ns(CLOCK_PROCESS_CPUTIME_ID) > deadline)
			return;
		/* Escapes have changed the lengths that a mangled name states. */
		if (strchr(name, '\\') || demangle(name, text) < 0)
			continue;
		escaped = text_escape(text, strlen(text));
		if (escaped && reserve(listing, escaped, strlen(",\"demangled\":\"\"")))
			json_object_set_new(kernel, "demangled", json_string(escaped));
	}
}

int listing_describe(struct listing *listing, json_t *image, struct error *error)
{
	cleanup_json json_t *architectures = json_array();
	cleanup_json json_t *kernels = json_array();
	const char *name;
	json_t *unused;
	int r = 0;

	json_object_foreach(listing->architectures, name, unused)
		r |= json_array_append_new(architectures, json_string(name));
	json_object_foreach(listing->kernels, name, unused)
		r |= json_array_append_new(kernels, json_pack("{s:s}", "name", name));
	add_demangled(listing, kernels);

	r |= json_object_set(image, "architectures", architectures);
	r |= json_object_set(image, "kernels", kernels);
	if (listing->truncated)
		r |= json_object_set_new(image, "kernels_truncated", json_true());
	if (listing->opaque)
		r |= json_object_set_new(image, "opaque", json_true());
	return r ? error_set(error, -ENOMEM, "%m") : 0;
}
