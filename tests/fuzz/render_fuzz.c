/* No line of a log can put anything but plain text, in at most two lines, on the terminal. */
#include "../unit/text_check.h"
#include "event/line.h"
#include "event/render.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_json json_t *line = NULL;
	cleanup_free char *output = NULL;
	struct error error;
	size_t len, lines = 0;

	if (line_parse((const char *)data, size, &line, &error) < 0)
		return 0;

	struct render render = { .out = open_memstream(&output, &len) };
	if (!render.out)
		abort();
	render_line(&render, line);
	fclose(render.out);

	for (size_t i = 0; i < len; i++) {
		if (output[i] == '\n') {
			output[i] = ' ';
			lines++;
		}
	}

	cleanup_free char *json = json_dumps(line, JSON_COMPACT);
	if (lines > 2 || !text_is_clean(output, len) || !text_is_clean(json, strlen(json)))
		abort();
	return 0;
}
