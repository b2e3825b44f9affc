/* No JSON, as an event or as a status, breaks a finding, a syslog frame or a line of metrics. */
#include <string.h>

#include "output/metrics.h"
#include "output/ocsf.h"
#include "output/syslog.h"

static void check_finding(const json_t *event)
{
	static char line[OCSF_LINE_SIZE];
	ssize_t len = ocsf_line(event, line, sizeof(line));

	if (len != -EMSGSIZE && (len <= 0 || memchr(line, '\n', len) != line + len - 1))
		abort();
}

static void check_frame(const json_t *event)
{
	char header[SYSLOG_HEADER_SIZE], *rest;
	size_t len = syslog_header(event, INT32_MAX, 1000, header), spaces = 0;
	size_t claimed = strtoul(header, &rest, 10);

	for (size_t i = 0; i < len; i++) {
		if (header[i] < ' ' || header[i] > '~')
			abort();
		spaces += header[i] == ' ';
	}
	if (spaces != 8 || claimed != strlen(rest + 1) + 1000)
		abort();
}

/* Outside its quoted values, a sample has one space and only the characters of names and numbers.
 */
static void check_sample(const char *line)
{
	bool quoted = false;
	int spaces = 0;

	for (const char *at = line; *at; at++) {
		if (*at == '"') {
			quoted = !quoted;
		} else if (!quoted) {
			spaces += *at == ' ';
			if (!strchr("abcdefghijklmnopqrstuvwxyz_0123456789{}=, .+-", *at))
				abort();
		} else if (*at == '\\') {
			at++;
			if (!*at || !strchr("\\\"n", *at))
				abort();
		}
	}
	if (quoted || spaces != 1 || strstr(line, "gpuguard_") != line)
		abort();
}

static void check_metrics(const json_t *value)
{
	cleanup_json json_t *tally = json_object();
	struct evbuffer *page = evbuffer_new();

	metrics_count(tally, value);
	metrics_write(page, value, NULL, tally);
	metrics_prune(tally, value);
	for (char *line; (line = evbuffer_readln(page, NULL, EVBUFFER_EOL_LF)); free(line)) {
		cleanup_json json_t *utf8 = json_string(line);

		if (!utf8)
			abort();
		if (line[0] != '#')
			check_sample(line);
	}
	evbuffer_free(page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_json json_t *value = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);

	if (!json_is_object(value))
		return 0;
	check_finding(value);
	check_frame(value);
	check_metrics(value);
	return 0;
}
