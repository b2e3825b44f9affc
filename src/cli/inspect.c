/* gpuguard inspect FILE: lists the GPU code in a file, an image at a time, with no privilege. */
#include <fcntl.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/size.h"
#include "base/text.h"
#include "cli/cli.h"
#include "code/code.h"

#define FILE_SIZE_MAX (INT64_C(8) << 30)

struct report {
	const char *name; /* escaped */
	bool json;
	uint64_t size, ignored;
	size_t images, kernels;
	char sha256[CODE_HASH_TEXT];
};

static const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static void print_string(const char *text)
{
	cleanup_json json_t *string = json_string(text);

	json_dumpf(string, stdout, JSON_ENCODE_ANY);
}

static void print_image(const json_t *image)
{
	const char *section = json_text_at(image, "section");
	char size[SIZE_TEXT];
	json_t *item;
	size_t i;

	printf("%s at 0x%llx%s%s, %s\n", json_text_at(image, "format"),
	       json_integer_value(json_object_get(image, "offset")), *section ? " in " : "",
	       section, size_format(json_integer_value(json_object_get(image, "size")), size));
	printf("  sha256         %s\n  architectures ", json_text_at(image, "sha256"));
	json_array_foreach(json_object_get(image, "architectures"), i, item)
		printf(" %s", json_string_value(item));
	putchar('\n');
	json_array_foreach(json_object_get(image, "kernels"), i, item)
		printf("  kernel         %s\n",
		       json_text_at(item,
				    json_object_get(item, "demangled") ? "demangled" : "name"));
	if (json_object_get(image, "kernels_truncated"))
		puts("  note           some names are past the limits, and left out");
	if (json_object_get(image, "opaque"))
		puts("  note           some of its code, such as LTO IR, has no names to read");
	putchar('\n');
}

static int flush_output(struct error *error)
{
	if (fflush(stdout) != 0 || ferror(stdout))
		return error_set(error, -(errno ?: EIO), "cannot write the listing: %m");
	return 0;
}

static int on_image(json_t *image, void *context, struct error *error)
{
	struct report *report = context;

	if (report->json && report->images == 0) {
		fputs("{\"file\":", stdout);
		print_string(report->name);
		fputs(",\"images\":[", stdout);
	}
	if (report->json) {
		fputs(report->images > 0 ? ",\n" : "\n", stdout);
		json_dumpf(image, stdout, JSON_COMPACT);
	} else {
		print_image(image);
	}
	report->images++;
	report->kernels += json_array_size(json_object_get(image, "kernels"));
	return flush_output(error);
}

static void print_summary(const struct report *report)
{
	char size[SIZE_TEXT];

	if (report->json) {
		printf("\n],\"size\":%" PRIu64 ",\"sha256\":\"%s\"", report->size, report->sha256);
		if (report->ignored > 0)
			printf(",\"ignored_bytes\":%" PRIu64, report->ignored);
		puts("}");
		return;
	}
	printf("%s: %zu image%s, %zu kernel%s, %s\n  sha256         %s\n", report->name,
	       report->images, plural(report->images), report->kernels, plural(report->kernels),
	       size_format(report->size, size), report->sha256);
	if (report->ignored > 0)
		printf("  note           no GPU code in the last %" PRIu64 " byte%s\n",
		       report->ignored, plural(report->ignored));
}

static int check_file(const struct stat *status, struct error *error)
{
	char limit[SIZE_TEXT];

	if (S_ISDIR(status->st_mode))
		return error_set(error, -EISDIR, "a folder, not a file");
	if (!S_ISREG(status->st_mode))
		return error_set(error, -EINVAL, "not a regular file");
	if (status->st_size > FILE_SIZE_MAX)
		return error_set(error, -EFBIG, "too large: the file is over the limit of %s",
				 size_format(FILE_SIZE_MAX, limit));
	return 0;
}

/* Looks before it opens, since opening a device can act on it, and again in case of a swap. */
static int open_file(const char *path, uint64_t *ret_size, struct error *error)
{
	cleanup_close int fd = -EBADF;
	struct stat status;
	int r;

	if (stat(path, &status) == 0 && (r = check_file(&status, error)) < 0)
		return r;
	fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	if (fd < 0 || fstat(fd, &status) < 0)
		return error_set(error, -errno, "cannot open: %m");
	*ret_size = status.st_size;
	r = check_file(&status, error);
	return r < 0 ? r : TAKE_FD(fd);
}

static void on_cpu_limit(int number)
{
	static const char text[] = "gpuguard: too large: parsing ran past its limit of CPU time\n";

	(void)number;
	(void)!write(STDERR_FILENO, text, sizeof(text) - 1);
	_exit(EXIT_NO);
}

static int inspect(const char *path, struct report *report, struct error *error)
{
	cleanup_close int fd = open_file(path, &report->size, error);
	int r;

	if (fd < 0)
		return fd;
	signal(SIGXCPU, on_cpu_limit);
	if ((r = code_confine(error)) < 0 ||
	    (r = code_scan_file(fd, report->size, on_image, report, &report->ignored, error)) < 0)
		return r;
	if (report->images == 0)
		return error_set(error, -ENOENT, "a host ELF file with no GPU code");
	/* Last, so that a large file of something else is refused at once. */
	return code_hash_file(fd, report->size, report->sha256, error);
}

int cli_inspect(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, {} };
	cleanup_free char *name = NULL;
	struct report report = {};
	struct error error;

	for (int option; (option = cli_next_option(argc, argv, options)) != -1;) {
		if (option != 'j')
			return EXIT_USAGE;
		report.json = true;
	}
	if (argc - optind != 1)
		return cli_usage_error(argv[0], "expected one file");
	name = text_escape(argv[optind], strlen(argv[optind]));
	report.name = name ?: "";

	if (inspect(argv[optind], &report, &error) < 0) {
		/* What has been printed stays valid JSON. */
		if (report.json && report.images > 0) {
			fputs("\n],\"error\":", stdout);
			print_string(error.text);
			puts("}");
			fflush(stdout);
		}
		log_line("%s: %s", report.name, error.text);
		return EXIT_NO;
	}
	print_summary(&report);
	return flush_output(&error) < 0 ? cli_fail(&error) : EXIT_YES;
}
