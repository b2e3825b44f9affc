/* gpuguard events: the daemon's events, or a saved log, for a person to read. */
#include <getopt.h>
#include <string.h>
#include <strings.h>

#include "cli/cli.h"
#include "daemon/client.h"
#include "event/filter.h"
#include "event/line.h"
#include "event/render.h"

struct viewer {
	struct filter filter;
	struct render render;
	const char *file; /* NULL for the daemon */
	bool json;
	bool follow;
};

static void viewer_clear(struct viewer *viewer)
{
	filter_clear(&viewer->filter);
}

static bool terminal_wants_color(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_color && *no_color) &&
	       !(term && strcmp(term, "dumb") == 0);
}

static int choose_color(struct render *render, const char *when, struct error *error)
{
	if (strcasecmp(when, "auto") == 0)
		render->color = terminal_wants_color();
	else if (strcasecmp(when, "always") == 0)
		render->color = true;
	else if (strcasecmp(when, "never") == 0)
		render->color = false;
	else
		return error_set(error, -EINVAL, "--color takes auto, always or never, not \"%s\"",
				 when);
	return 0;
}

/* Returns EXIT_YES, or the status to exit with. */
static int parse_options(struct viewer *viewer, int argc, char **argv)
{
	static const struct option options[] = {
		{ "tenant", required_argument, NULL, 't' },
		{ "rule", required_argument, NULL, 'r' },
		{ "verdict", required_argument, NULL, 'v' },
		{ "json", no_argument, NULL, 'j' },
		{ "color", required_argument, NULL, 'c' },
		{ "no-follow", no_argument, NULL, 'n' },
		{ "file", required_argument, NULL, 'f' },
		{ 0 },
	};
	struct error error;

	for (int option; (option = cli_next_option(argc, argv, options)) != -1;) {
		int r = 0;

		switch (option) {
		case 't':
			r = filter_add(&viewer->filter, FILTER_TENANT, optarg, &error);
			break;
		case 'r':
			r = filter_add(&viewer->filter, FILTER_RULE, optarg, &error);
			break;
		case 'v':
			r = filter_add(&viewer->filter, FILTER_VERDICT, optarg, &error);
			break;
		case 'j':
			viewer->json = true;
			break;
		case 'c':
			r = choose_color(&viewer->render, optarg, &error);
			break;
		case 'n':
			viewer->follow = false;
			break;
		case 'f':
			viewer->file = optarg;
			break;
		default:
			return EXIT_USAGE;
		}
		if (r < 0)
			return cli_usage_error(argv[0], "%s", error.text);
	}

	if (optind < argc)
		return cli_usage_error(argv[0], "unexpected argument \"%s\"", argv[optind]);
	return EXIT_YES;
}

static int open_source(const struct viewer *viewer, FILE **ret_stream, struct error *error)
{
	if (!viewer->file)
		return client_open_events(viewer->follow, ret_stream, error);

	FILE *stream = strcmp(viewer->file, "-") == 0 ? stdin : fopen(viewer->file, "re");
	if (!stream)
		return error_set(error, -errno, "cannot open %s: %m", viewer->file);
	*ret_stream = stream;
	return 0;
}

static const char *source_name(const struct viewer *viewer)
{
	if (!viewer->file)
		return CONTROL_SOCKET;
	return strcmp(viewer->file, "-") == 0 ? "standard input" : viewer->file;
}

/* Fails with -EBADMSG if only this line is at fault. */
static int show_line(struct viewer *viewer, const char *text, size_t len, struct error *error)
{
	cleanup_json json_t *line = NULL;

	if (len == 0 || (len == 1 && text[0] == '\r'))
		return 0;

	int r = line_parse(text, len, &line, error);
	if (r < 0)
		return r;

	/* What was skipped might have matched, so a notice passes every filter. */
	if (!line_skipped(line) && !filter_matches(&viewer->filter, line))
		return 0;

	if (viewer->json) {
		json_dumpf(line, stdout, JSON_COMPACT);
		putchar('\n');
	} else {
		render_line(&viewer->render, line);
	}
	if (fflush(stdout) != 0)
		return error_set(error, -errno, "cannot write the events: %m");
	return 0;
}

/* Returns whether any line was malformed, or a negative errno. */
static int show_stream(struct viewer *viewer, FILE *stream, struct error *error)
{
	static char text[LINE_SIZE_MAX];
	bool following = viewer->follow && !viewer->file, malformed = false;

	for (unsigned long number = 1;; number++) {
		size_t len = 0;
		int r = line_read(stream, text, &len);

		if (following && (r == 0 || r == -ECONNRESET))
			return error_set(error, -ECONNRESET, "the daemon has gone away");
		if (r == 0)
			return malformed;

		if (r == -EMSGSIZE)
			r = error_set(error, -EBADMSG, "longer than %d bytes", LINE_SIZE_MAX);
		else if (r < 0)
			return error_set(error, r, "cannot read %s: %m", source_name(viewer));
		else
			r = show_line(viewer, text, len, error);

		if (r == -EBADMSG) {
			log_line("%s: line %lu skipped: %s", source_name(viewer), number,
				 error->text);
			malformed = true;
		} else if (r < 0) {
			return r;
		}
	}
}

int cli_events(int argc, char **argv)
{
	CLEANUP(viewer_clear)
	struct viewer viewer = {
		.render = { .out = stdout, .color = terminal_wants_color() },
		.follow = true,
	};
	cleanup_fclose FILE *stream = NULL;
	struct error error;

	int status = parse_options(&viewer, argc, argv);
	if (status != EXIT_YES)
		return status;

	int r = open_source(&viewer, &stream, &error);
	if (r >= 0)
		r = show_stream(&viewer, stream, &error);

	/* A reader such as head closes the pipe when it has seen enough. */
	if (r < 0 && r != -EPIPE)
		log_line("%s", error.text);
	return r == 0 ? EXIT_YES : EXIT_NO;
}
