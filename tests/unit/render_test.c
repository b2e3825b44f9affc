#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <string.h>

#include "event/filter.h"
#include "event/line.h"
#include "event/render.h"

#define EVENT(tenant, count, message, process)                                           \
	"{\"schema\":1,\"time\":\"2023-11-14T22:13:20.123456Z\",\"rule\":\"gpu.ioctl\"," \
	"\"verdict\":\"denied\",\"tenant\":\"" tenant "\",\"count\":" count ","          \
	"\"message\":\"" message "\",\"process\":{" process "}}"

static json_t *parse(const char *text)
{
	struct error error;
	json_t *line = NULL;

	assert_int_equal(line_parse(text, strlen(text), &line, &error), 0);
	return line;
}

static void expect(struct render *render, const char *text, const char *expected)
{
	cleanup_json json_t *line = parse(text);
	char output[1024] = "";

	render->out = fmemopen(output, sizeof(output), "w");
	assert_non_null(render->out);
	render_line(render, line);
	fclose(render->out);
	assert_string_equal(output, expected);
}

static void shows_the_event_and_its_process(void **state)
{
	(void)state;
	expect(&(struct render){ 0 },
	       EVENT("bob", "3", "No.",
		     "\"pid\":9,\"comm\":\"sh\",\"args\":[\"sh\",\"-c\",\"a b\"],"
		     "\"args_truncated\":true,\"ancestors\":[{\"pid\":1,\"comm\":\"init\"}]"),
	       "Nov 14 23:13:20  denied    bob       gpu.ioctl             No. ×3\n"
	       "                 $ sh -c 'a b'...  sh[9] ← init[1]\n");
}

static void keeps_the_widest_tenant_column(void **state)
{
	(void)state;
	struct render render = { 0 };

	expect(&render, EVENT("research-team", "1", "No.", ""),
	       "Nov 14 23:13:20  denied    research-team  gpu.ioctl             No.\n");
	expect(&render, EVENT("zoë", "1", "No.", ""),
	       "Nov 14 23:13:20  denied    zoë            gpu.ioctl             No.\n");
}

static void colors_only_when_asked(void **state)
{
	(void)state;
	expect(&(struct render){ .color = true }, EVENT("bob", "1", "No.", ""),
	       "\033[2mNov 14 23:13:20\033[0m  \033[1;31mdenied\033[0m    \033[1mbob\033[0m       "
	       "\033[36mgpu.ioctl\033[0m             No.\n");
}

static void neutralises_without_escaping_twice(void **state)
{
	(void)state;
	expect(&(struct render){ 0 }, EVENT("bob", "1", "\\u001b\\u0000\\u202e \\\\x1b", ""),
	       "Nov 14 23:13:20  denied    bob       gpu.ioctl             "
	       "\\x1b\\x00\\xe2\\x80\\xae \\x1b\n");
}

static void shows_a_notice(void **state)
{
	(void)state;
	expect(&(struct render){ 0 }, "{\"skipped\": 12}",
	       "-- 12 events skipped: this view fell behind --\n");
}

static void refuses_what_is_not_an_event(void **state)
{
	(void)state;
	static const char *const lines[] = { "",
					     "text",
					     "[]",
					     "{}",
					     "{\"schema\":1",
					     "{\"skipped\":-1}",
					     EVENT("bob", "\"1\"", "No.", "") };
	struct error error;
	json_t *line = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(line_parse(lines[i], strlen(lines[i]), &line, &error), -EBADMSG);
	assert_null(line);
	assert_string_equal(error.text, "not an event: \"count\" is of the wrong type");
}

static void reads_past_a_long_line(void **state)
{
	(void)state;
	static char input[LINE_SIZE_MAX + 6], line[LINE_SIZE_MAX];
	size_t len;

	memset(input, 'x', sizeof(input));
	input[LINE_SIZE_MAX + 1] = input[LINE_SIZE_MAX + 2] = '\n';
	cleanup_fclose FILE *stream = fmemopen(input, sizeof(input), "r");

	assert_int_equal(line_read(stream, line, &len), -EMSGSIZE);
	assert_int_equal(line_read(stream, line, &len), 1);
	assert_int_equal(len, 0);
	assert_int_equal(line_read(stream, line, &len), 1);
	assert_int_equal(len, 3);
	assert_int_equal(line_read(stream, line, &len), 0);
}

static void filters_by_each_field(void **state)
{
	(void)state;
	static const struct {
		const char *list;
		enum filter_field field;
		int result; /* whether it matches, or the error */
	} cases[] = {
		{ "bob", FILTER_TENANT, true },
		{ "alice,bob", FILTER_TENANT, true },
		{ "bo", FILTER_TENANT, false },
		{ "bob,", FILTER_TENANT, -EINVAL },
		{ "gpu", FILTER_RULE, true },
		{ "gpu.*", FILTER_RULE, true },
		{ "file, GPU.ioctl", FILTER_RULE, true },
		{ "gpu.device", FILTER_RULE, false },
		{ "gp", FILTER_RULE, -EINVAL },
		{ "gpu.", FILTER_RULE, -EINVAL },
		{ "Denied", FILTER_VERDICT, true },
		{ "killed,audited", FILTER_VERDICT, false },
		{ "deny", FILTER_VERDICT, -EINVAL },
	};
	cleanup_json json_t *event = parse(EVENT("bob", "1", "No.", ""));
	struct error error;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(filter_clear) struct filter filter = { 0 };
		int r = filter_add(&filter, cases[i].field, cases[i].list, &error);

		assert_int_equal(r < 0 ? r : filter_matches(&filter, event), cases[i].result);
	}
}

static void filters_need_every_field_and_any_value(void **state)
{
	(void)state;
	cleanup_json json_t *event = parse(EVENT("bob", "1", "No.", ""));
	CLEANUP(filter_clear) struct filter filter = { 0 };
	struct error error;

	assert_true(filter_matches(&filter, event));
	assert_int_equal(filter_add(&filter, FILTER_TENANT, "bob", &error), 0);
	assert_int_equal(filter_add(&filter, FILTER_RULE, "file", &error), 0);
	assert_false(filter_matches(&filter, event));
	assert_int_equal(filter_add(&filter, FILTER_RULE, "gpu", &error), 0);
	assert_true(filter_matches(&filter, event));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(shows_the_event_and_its_process),
		cmocka_unit_test(keeps_the_widest_tenant_column),
		cmocka_unit_test(colors_only_when_asked),
		cmocka_unit_test(neutralises_without_escaping_twice),
		cmocka_unit_test(shows_a_notice),
		cmocka_unit_test(refuses_what_is_not_an_event),
		cmocka_unit_test(reads_past_a_long_line),
		cmocka_unit_test(filters_by_each_field),
		cmocka_unit_test(filters_need_every_field_and_any_value),
	};

	setenv("TZ", "CET-1", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
