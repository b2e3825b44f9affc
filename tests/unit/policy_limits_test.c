/* Each stated limit: a policy may reach it, and one step further is refused by name. */
#include <limits.h>

#include "policy_support.h"

typedef void writer(struct buffer *buffer, int count);

static void repeat(struct buffer *buffer, const char *text, int count)
{
	while (count-- > 0)
		add(buffer, "%s", text);
}

static void assert_limit(writer *write_policy, int limit, const char *words)
{
	cleanup_buffer struct buffer within = {};
	cleanup_buffer struct buffer beyond = {};

	write_policy(&within, limit);
	policy_free(must_parse(within.text));
	write_policy(&beyond, limit + 1);
	assert_refused(beyond.text, NULL, words);
}

static void write_bytes(struct buffer *buffer, int count)
{
	add(buffer, "%-*s", count, "version: 1 #");
}

static void write_nesting(struct buffer *buffer, int count)
{
	add(buffer, "version: 1\nx-a: ");
	repeat(buffer, "[", count - 1);
	repeat(buffer, "]", count - 1);
}

static void write_nesting_by_alias(struct buffer *buffer, int count)
{
	add(buffer, "version: 1\nx-1: &1 a\n");
	for (int i = 2; i <= count; i++)
		add(buffer, "x-%d: &%d [*%d, []]\n", i, i, i - 1);
}

static void write_aliases(struct buffer *buffer, int count)
{
	add(buffer, "version: &v 1\nx-a:\n");
	repeat(buffer, "- *v\n", count);
}

static void write_copies(struct buffer *buffer, int count)
{
	add(buffer, "version: 1\nx-a: &a %0*d\nx-b:\n", 1 << 16, 0);
	repeat(buffer, "- *a\n", count);
}

static void write_tenants(struct buffer *buffer, int count)
{
	add(buffer, "version: 1\ntenants:\n");
	for (int i = 0; i < count; i++)
		add(buffer, "- {name: t%d, match: {cgroup: /%d}, gpu: {memory: 1Ki}}\n", i, i);
}

static void write_paths(struct buffer *buffer, int count)
{
	add(buffer, TENANT "exec: {allow: /a}\n    files:\n     private:\n");
	for (int i = 1; i < count; i++)
		add(buffer, "     - /%d\n", i);
}

static void write_commands(struct buffer *buffer, int count)
{
	add(buffer, TENANT "gpu:\n     commands:\n");
	for (int i = 0; i < count; i++)
		add(buffer, "     - control:%d\n", i % 64);
}

static void write_name(struct buffer *buffer, int count)
{
	add(buffer, "version: 1\ntenants: [{name: %0*d, match: {cgroup: /a}}]", count, 0);
}

static void write_components(struct buffer *buffer, int count)
{
	add(buffer, TENANT "exec:\n      allow: ");
	repeat(buffer, "/a", count);
}

static void write_component(struct buffer *buffer, int count)
{
	add(buffer, TENANT "exec: {allow: /%0*d}", count, 0);
}

static void write_path(struct buffer *buffer, int count)
{
	add(buffer, TENANT "files:\n      private: ");
	repeat(buffer, "/a", count / 2);
	repeat(buffer, "a", count % 2);
}

static void document_limits(void **state)
{
	(void)state;
	assert_limit(write_bytes, POLICY_SIZE_MAX, "size limit of 4 MiB");
	assert_limit(write_nesting, POLICY_NESTING_MAX, "depth limit of 32");
	assert_limit(write_nesting_by_alias, POLICY_NESTING_MAX - 1, "depth limit of 32");
	assert_limit(write_aliases, POLICY_ALIASES_MAX, "limit of 10000 aliases");
	assert_limit(write_copies, (POLICY_EXPANDED_MAX >> 16) - 2, "limit of 16 MiB");
}

static void schema_limits(void **state)
{
	(void)state;
	assert_limit(write_tenants, TENANTS_MAX, "limit of 1024 tenants");
	assert_limit(write_paths, POLICY_PATHS_MAX, "limit of 16384");
	assert_limit(write_commands, POLICY_COMMANDS_MAX, "limit of 4096");
	assert_limit(write_name, TENANT_NAME_SIZE - 1, "1 to 63");
	assert_limit(write_components, POLICY_PATH_DEPTH_MAX, "limit of 32 components");
	assert_limit(write_component, NAME_MAX, "limit of 255 bytes");
	assert_limit(write_path, PATH_MAX - 1, "limit of 4095 bytes");
}

static void a_billion_laughs(void **state)
{
	cleanup_buffer struct buffer lists = {};
	cleanup_buffer struct buffer merges = {};

	(void)state;
	add(&lists, "x-0: &0 lol\n");
	add(&merges, "x-0: &0 {a: b}\n");
	for (int i = 0; i < 30; i++) {
		add(&lists, "x-%d: &%d [*%d, *%d]\n", i + 1, i + 1, i, i);
		add(&merges, "x-%d: &%d {<<: [*%d, *%d, *%d]}\n", i + 1, i + 1, i, i, i);
	}
	assert_refused(lists.text, NULL, "limit of 250000 keys and values");
	assert_refused(merges.text, NULL, "limit of 250000 keys and values");
}

static void warnings_are_capped(void **state)
{
	cleanup_buffer struct buffer buffer = {};
	cleanup_policy struct policy *policy = NULL;

	(void)state;
	write_tenants(&buffer, 2 * POLICY_WARNINGS_MAX);
	policy = must_parse(buffer.text);
	assert_int_equal(policy->warning_count, POLICY_WARNINGS_MAX + 1);
	assert_message(policy->warnings[POLICY_WARNINGS_MAX], NULL, "further warnings");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(document_limits),
		cmocka_unit_test(schema_limits),
		cmocka_unit_test(a_billion_laughs),
		cmocka_unit_test(warnings_are_capped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
