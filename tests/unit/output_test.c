#include "output_support.h"

#include "output/listener.h"
#include "output/metrics.h"
#include "output/outputs.h"
#include "output/syslog.h"

static int set(struct output_options *options, const char *name, const char *value)
{
	const struct option *flag = output_flags;
	struct error error;

	while (strcmp(flag->name, name) != 0)
		flag++;
	return output_options_set(options, flag->val, value, &error);
}

static void checks_each_flag(void **state)
{
	static const struct {
		const char *name, *good[6], *bad[8];
	} flags[] = {
		{ "events", { "log" }, { "" } },
		{ "events-max-size",
		  { "64MiB", "1Gi", "unlimited" },
		  { "0", "12", "big", "-1GiB" } },
		{ "events-keep", { "1", "100" }, { "0", "101", "-1", "" } },
		{ "events-format", { "json", "ocsf" }, { "cef", "" } },
		{ "spool-size", { "1MiB" }, { "1KiB", "unlimited" } },
		{ "syslog",
		  { "tcp://siem.test:514", "tls://[::1]" },
		  { "udp://siem.test", "https://siem.test", "siem.test:514",
		    "tcp://siem.test/x" } },
		{ "webhook",
		  { "https://siem.test/in", "http://127.0.0.1:80", "http://[::1]",
		    "http://localhost" },
		  { "http://siem.test", "http://127.0.0.1.siem.test", "http://192.0.2.1",
		    "http://127.0.0.1@siem.test", "tls://siem.test" } },
		{ "listen",
		  { "9464", "0.0.0.0:1", "[::]:65535", "localhost:80", "fd00::1:80" },
		  { "", "0", "65536", ":80", "node.test:80", "80x", "[:80", "+80" } },
	};
	struct output_options options = {};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(flags->good) && flags[i].good[j]; j++)
			assert_int_equal(set(&options, flags[i].name, flags[i].good[j]), 0);
		for (size_t j = 0; j < ARRAY_SIZE(flags->bad) && flags[i].bad[j]; j++)
			assert_int_equal(set(&options, flags[i].name, flags[i].bad[j]), -EINVAL);
	}
}

static const char *mapped(const char *path __attribute__((unused)))
{
	return "mapped";
}

static void maps_and_checks_credentials(void **state)
{
	struct output_options options = { "log", .syslog = "tcp://siem.test", .syslog_ca = "ca" };
	struct error error;

	(void)state;
	output_options_map_credentials(&options, mapped);
	assert_string_equal(options.syslog_ca, "mapped");
	assert_string_equal(options.events_path, "log");
	assert_null(options.webhook_ca);
	assert_int_equal(output_options_check(&options, &error), -EINVAL);
	options.syslog = "tls://siem.test";
	assert_int_equal(output_options_check(&options, &error), 0);
}

static void ids_differ_within_and_across_runs(void **state)
{
	const struct output_options options = { .events_path = "log" };
	cleanup_json json_t *seen = json_object();
	struct error error;
	size_t len;

	(void)state;
	for (int run = 0; run < 2; run++) {
		CLEANUP(outputs_freep) struct outputs *outputs = NULL;

		assert_int_equal(outputs_new(NULL, &options, "node", &outputs, &error), 0);
		assert_int_equal(outputs_open(outputs, NULL, NULL, NULL, &error), 0);
		for (int i = 0; i < 5000; i++) {
			cleanup_json json_t *event = json_object();
			const char *line = outputs_write(outputs, event, &len);
			cleanup_json json_t *read = json_loadb(line, len, 0, NULL);

			assert_true(json_equal(event, read));
			json_object_set(seen, json_text_at(event, "id"), json_true());
		}
	}
	assert_int_equal(json_object_size(seen), 10000);
}

static void an_event_that_is_too_long_is_counted(void **state)
{
	const struct output_options options = { .events_path = "log" };
	cleanup_json json_t *event =
		json_pack("{si so}", "count", 7, "message", json_sprintf("%40000s", ""));
	CLEANUP(outputs_freep) struct outputs *outputs = NULL;
	struct error error;
	size_t len;

	(void)state;
	assert_int_equal(outputs_new(NULL, &options, "node", &outputs, &error), 0);
	assert_int_equal(outputs_open(outputs, NULL, NULL, NULL, &error), 0);
	assert_null(outputs_write(outputs, event, &len));
	assert_int_equal(outputs_unwritten(outputs), 7);
	assert_int_equal(size_of("log"), 0);
}

static void frames_a_syslog_message(void **state)
{
	cleanup_json json_t *event =
		json_pack("{ss ss ss}", "node", "a b\n", "rule", "gpu.ioctl", "verdict", "denied");
	char header[SYSLOG_HEADER_SIZE];

	(void)state;
	syslog_header(event, 7, 100, header);
	assert_string_equal(header, "136 <83>1 - a_b_ gpuguard 7 gpu.ioctl - ");
}

static void backs_off_within_bounds(void **state)
{
	(void)state;
	assert_in_range(sink_backoff_ms(1), 125, 250);
	assert_in_range(sink_backoff_ms(3), 500, 1000);
	for (unsigned int failures = 8; failures < 100; failures++)
		assert_in_range(sink_backoff_ms(failures), 15000, 30000);
}

static void routes_requests(void **state)
{
	static const struct {
		const char *request;
		enum route route;
	} cases[] = {
		{ "GET /metrics?x=1 HTTP/1.1\r\nHost: a\r\n\r\n", ROUTE_METRICS },
		{ "HEAD /readyz HTTP/1.0\n\n", ROUTE_READY },
		{ "GET /healthz HTTP/1.1\r\nHost: a\r\n", ROUTE_INCOMPLETE },
		{ "GET /readyz/ HTTP/1.1\r\n\r\n", ROUTE_NOT_FOUND },
		{ "POST /metrics HTTP/1.1\r\n\r\n", ROUTE_BAD_METHOD },
		{ "GET /metrics\r\n\r\n", ROUTE_MALFORMED },
		{ "\n\n", ROUTE_MALFORMED },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(listener_route(cases[i].request, strlen(cases[i].request)),
				 cases[i].route);
}

static void bounds_the_series_and_keeps_the_sum(void **state)
{
	cleanup_json json_t *status = json_pack("{s[{ss}]}", "tenants", "name", "t0");
	cleanup_json json_t *tally = json_object();
	struct evbuffer *page = evbuffer_new();
	long series = 0, sum = 0;

	(void)state;
	for (int i = 0; i < 3 * METRICS_SERIES_MAX; i++) {
		cleanup_json json_t *event = json_pack(
			"{so si}", "tenant", json_sprintf("t%u", i ? roll(10000) : 0), "count", 2);

		metrics_count(tally, event);
	}
	metrics_write(page, NULL, NULL, tally);
	for (char *line; (line = evbuffer_readln(page, NULL, EVBUFFER_EOL_LF)); free(line)) {
		if (strstr(line, "gpuguard_events_total{") != line)
			continue;
		series++;
		sum += strtol(strrchr(line, ' '), NULL, 10);
	}
	evbuffer_free(page);
	assert_int_equal(series, METRICS_SERIES_MAX + 1);
	assert_int_equal(sum, 6 * METRICS_SERIES_MAX);
	metrics_prune(tally, status);
	assert_int_equal(json_object_size(tally), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(checks_each_flag),
		cmocka_unit_test(maps_and_checks_credentials),
		scratch_test(ids_differ_within_and_across_runs),
		scratch_test(an_event_that_is_too_long_is_counted),
		cmocka_unit_test(frames_a_syslog_message),
		cmocka_unit_test(backs_off_within_bounds),
		cmocka_unit_test(routes_requests),
		cmocka_unit_test(bounds_the_series_and_keeps_the_sum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
