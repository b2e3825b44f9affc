/* The two readers of host libraries: the scan for images, and the exports. */
#include <sys/mman.h>

#include "code_check.h"

static int on_image(json_t *image, void *size, struct error *error)
{
	(void)error;
	check_image(image, *(size_t *)size - json_integer_value(json_object_get(image, "offset")));
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_close int fd = memfd_create("library", 0);
	cleanup_json json_t *exports = NULL;
	ssize_t written = write(fd, data, size);
	struct error error = {};
	const char *name;
	uint64_t ignored;
	json_t *offset;

	assert(written == (ssize_t)size);
	if (code_scan_file(fd, size, on_image, &size, &ignored, &error) < 0)
		check_text(error.text);
	if (code_read_exports(fd, &exports, &error) < 0)
		check_text(error.text);
	json_object_foreach(exports, name, offset) {
		check_text(name);
		assert(json_integer_value(offset) >= 0);
	}
	return 0;
}
