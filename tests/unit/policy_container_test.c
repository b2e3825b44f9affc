/* What a policy says of containers and hooks. */
#include "policy_support.h"

#define HEX "abcdef0123456789abcdef0123456789abcdef0123456789abcdef0123456789"
#define ENTRY(keys) "version: 1\ntenants:\n- {name: a, " keys "}"

static void the_first_entry_for_a_container_wins(void **state)
{
	static const struct {
		const char *id, *name, *tenant;
	} cases[] = {
		{ "web", "web", "named" },
		{ HEX, "web", "named" },
		{ "api-1", "api-1", "pattern" },
		{ HEX, "api", "pattern" },
		{ HEX, "", "short" }, /* neither "a*" nor 11 digits match a generated id */
		{ "webs", "webs", "containers" },
	};
	cleanup_policy struct policy *policy =
		must_parse("version: 1\ntenants:\n"
			   "- {name: named, match: {container: /web}}\n"
			   "- {name: pattern, match: {container: [a*, w?b, abcdef01234]}}\n"
			   "- {name: short, match: {container: abcdef012345}}");

	(void)state;
	policy_add_default(policy);
	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		assert_string_equal(
			policy_match_container(policy, cases[i].id, cases[i].name)->name,
			cases[i].tenant);
}

static void the_default_is_added_unless_an_entry_is_one(void **state)
{
	cleanup_policy struct policy *own = must_parse(ENTRY("match: {container: '*'}"));
	cleanup_policy struct policy *taken = must_parse(
		"{version: 1, mode: enforce, tenants: [{name: containers, match: {container: c}}]}");

	(void)state;
	policy_add_default(own);
	policy_add_default(taken);
	assert_int_equal(own->tenant_count, 1);
	assert_true(own->tenants[0].per_container);
	assert_false(taken->tenants[0].per_container);
	assert_string_equal(taken->tenants[1].name, "other-containers");
	assert_int_equal(taken->tenants[1].actions[CHECK_ESCAPE], ACTION_DENY);
}

static void hook_rules_have_a_mode_of_their_own(void **state)
{
	/* code, write and mount, as in policy_profile_test.c; then the same with the flag */
	static const char *const cases[][2] = {
		{ "", "aaa DDD" },
		{ "mode: enforce", "DDD DDD" },
		{ "hooks: {mode: Enforce}", "DDD DDD" },
		{ "mode: enforce, hooks: {mode: audit}", "aaa DDD" },
		{ "hooks: {mode: off}", "... DDD" },
		{ "mode: enforce, rules: {hook.code: kill, hook.mount: audit}", "KDa KDD" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup_buffer struct buffer text = {}, got = {};
		cleanup_policy struct policy *policy = NULL;

		add(&text, "{version: 1, %s}", cases[i][0]);
		policy = must_parse(text.text);
		for (int pass = 0; pass < 2; pass++, policy_enforce_hooks(policy))
			for (enum check check = CHECK_HOOK_CODE; check <= CHECK_HOOK_MOUNT; check++)
				add(&got, "%s%c", pass && check == CHECK_HOOK_CODE ? " " : "",
				    ".aDK"[policy->hook_actions[check]]);
		assert_string_equal(got.text, cases[i][1]);
	}
}

static void mistakes_are_named(void **state)
{
	(void)state;
	assert_refused(ENTRY("match: {container: []}"), "3:32", "is empty");
	assert_refused(ENTRY("match: {container: library/nginx}"), "3:32",
		       "not a container's name");
	assert_refused(ENTRY("match: {container: c}, boundary: node"), "3:46", "\"node\"");
	assert_refused(ENTRY("match: {container: c}, rules: {hook.code: off}"), NULL, "top level");
	assert_refused("version: 1\nrules: {hook.run: off}", NULL, "not a rule");
	assert_refused("version: 1\nruntimes: runc", "2:11", "absolute");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_entry_for_a_container_wins),
		cmocka_unit_test(the_default_is_added_unless_an_entry_is_one),
		cmocka_unit_test(hook_rules_have_a_mode_of_their_own),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
