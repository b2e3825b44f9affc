/* The daemon's confined parser: `gpuguard parse OFFSET <FILE`. It is no command for people. */
#include "cli/cli.h"
#include "code/code.h"
#include "monitor/parser.h"

int cli_parse(int argc, char **argv)
{
	uint64_t offset = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
	cleanup_json json_t *result = NULL, *answer = NULL;
	struct error error;
	int r = code_confine(&error);

	if (r == 0)
		r = offset == PARSER_EXPORTS
			    ? code_read_exports(STDIN_FILENO, &result, &error)
			    : code_read_image(STDIN_FILENO, offset, &result, &error);
	answer = r < 0 ? json_pack("{ss?}", "error", error.text)
		       : json_pack("{sO}", "result", result);
	return json_dumpf(answer, stdout, JSON_COMPACT) < 0 || r < 0 ? EXIT_NO : EXIT_YES;
}
