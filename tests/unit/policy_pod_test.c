/* What a policy says of pods and responses. */
#include "policy_support.h"

#include "policy/pod.h"

#define FLEET "version: 1\nmode: enforce\ntenants:\n"
#define BY_LABEL(keys) FLEET "- {name: a, match: {labels: {app: x}}, " keys "}"
#define IN_TEAM(keys) FLEET "- {name: a, match: {namespace: team, labels: {app: x}}, " keys "}\n"

static void the_first_entry_for_a_pod_wins(void **state)
{
	cleanup_policy struct policy *policy = must_parse(
		FLEET
		"- {name: agents, match: {namespace: [a, b-*], labels: {kind: agent, safe: true}}, profile: agent}\n"
		"- {name: b, match: {namespace: b-*}}");
	cleanup_json json_t *labels = json_pack("{ssss}", "kind", "agent", "safe", "true");

	(void)state;
	policy_add_default(policy);
	assert_string_equal(policy_match_pod(policy, "b-1", labels)->name, "agents");
	assert_string_equal(policy_match_pod(policy, "c", labels)->name, "containers");
	json_object_del(labels, "safe");
	assert_string_equal(policy_match_pod(policy, "b-1", labels)->name, "b");
	assert_true(policy->tenants[1].per_container);
}

static void a_label_earns_nothing(void **state)
{
	static const char *const refused[][2] = {
		{ BY_LABEL("profile: infrastructure"), "weaker rules" },
		{ BY_LABEL("mode: audit"), "weaker rules" },
		{ BY_LABEL("gpu: {groups: admin}"), "more GPU commands" },
		{ BY_LABEL("files: {private: /m}"), "private files" },
		{ BY_LABEL("boundary: tenant"), "a boundary shared" },
		{ BY_LABEL("") "\n- {name: b, match: {cgroup: /b}, gpu: {share_with: a}}",
		  "shared GPU memory" },
		{ BY_LABEL("") "\n- {name: b, match: {namespace: b}, gpu: {memory: 1Gi}}",
		  "more GPU memory" },
		{ IN_TEAM("profile: infrastructure") "- {name: b, match: {namespace: t*}}",
		  "over \"b\"" },
		{ IN_TEAM("files: {private: /m}") "- {name: b, match: {namespace: team}}",
		  "private files" },
		{ IN_TEAM("") "- {name: b, match: {namespace: team}, gpu: {devices: assigned}}",
		  "more GPUs" },
		{ IN_TEAM("") "- {name: b, match: {namespace: team}, require: attested}",
		  "has not attested" },
		{ IN_TEAM("respond: kill") "- {name: b, match: {namespace: team}, respond: evict}",
		  "a milder response" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_refused(refused[i][0], NULL, refused[i][1]);
	policy_free(must_parse(BY_LABEL("profile: agent, respond: evict")));
	policy_free(
		must_parse(IN_TEAM("files: {private: /m}") "- {name: b, match: {namespace: '*'}}"));
	policy_free(must_parse(IN_TEAM(
		"profile: infrastructure, files: {private: [claim:models, {claim: more}]}")));
}

static void an_unidentified_pod_keeps_its_privileges_and_its_boundary(void **state)
{
	cleanup_policy struct policy *policy =
		must_parse("{version: 1, mode: enforce, respond: evict}");
	const struct policy_tenant *tenant = &policy->tenants[1];

	(void)state;
	policy_add_default(policy);
	policy_add_pods(policy);
	assert_string_equal(tenant->name, "unidentified");
	assert_int_equal(tenant->actions[CHECK_PRIVILEGE], ACTION_AUDIT);
	assert_int_equal(tenant->actions[CHECK_ESCAPE], ACTION_AUDIT);
	assert_int_equal(tenant->actions[CHECK_ATTACH], ACTION_DENY);
	assert_int_equal(policy_isolating_rules(policy, tenant), 0);
	assert_int_not_equal(policy_isolating_rules(policy, policy->tenants), 0);
}

static void an_unidentified_pod_waits_for_attestation_if_any_pod_must(void **state)
{
	cleanup_policy struct policy *must = must_parse(IN_TEAM("require: attested"));
	cleanup_policy struct policy *need_not = must_parse(IN_TEAM(""));

	(void)state;
	assert_true(must->tenants[0].needs_attestation && must->tenants[2].needs_attestation);
	assert_false(must->tenants[1].needs_attestation || need_not->tenants[2].needs_attestation);
}

static void responses_follow_what_is_refused(void **state)
{
	cleanup_policy struct policy *plain =
		must_parse(ENFORCED "respond: Freeze\n    rules: {gpu.ioctl: kill-container}");
	cleanup_policy struct policy *dry = must_parse(
		TENANT_UNDER("mode: enforce\nresponses: {dry_run: true}\n") "respond: kill");
	cleanup_policy struct policy *off = must_parse(
		TENANT_UNDER("audit_only: true\n") "mode: enforce\n    rules: {gpu.race: enforce}");

	(void)state;
	assert_int_equal(plain->tenants->responses[RULE_FILE_PRIVATE], RESPONSE_FREEZE);
	assert_int_equal(plain->tenants->responses[RULE_GPU_IOCTL], RESPONSE_KILL_CONTAINER);
	assert_int_equal(plain->tenants->responses[RULE_GPU_DMA], RESPONSE_UNSET);
	assert_int_equal(plain->tenants->actions[CHECK_RACE], ACTION_KILL);
	policy_enforce_hooks(off);
	for (enum check check = 0; check < CHECK_COUNT; check++) {
		assert_true(dry->tenants->actions[check] <= ACTION_DENY);
		assert_true(off->tenants->actions[check] <= ACTION_AUDIT &&
			    off->hook_actions[check] <= ACTION_AUDIT);
	}
}

static void mistakes_are_named(void **state)
{
	(void)state;
	assert_refused(FLEET "- {name: a, match: {namespace: Team}}", "4:32", "lower case");
	assert_refused(FLEET "- {name: a, match: {labels: app=x}}", "4:29", "{app: vllm}");
	assert_refused(FLEET "- {name: a, match: {namespace: a, cgroup: /a}}", NULL, "keep one");
	assert_refused(TENANT "files: {private: claim:m}", NULL, "needs match.namespace");
	assert_refused(TENANT "require: signed", "5:14", "attested");
	assert_refused(TENANT "gpu: {devices: assigned}", "5:20", "matches pods");
	assert_refused("version: 1\nresponses: {per_minute: 0}", "2:25", "from 1");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_first_entry_for_a_pod_wins),
		cmocka_unit_test(a_label_earns_nothing),
		cmocka_unit_test(an_unidentified_pod_keeps_its_privileges_and_its_boundary),
		cmocka_unit_test(an_unidentified_pod_waits_for_attestation_if_any_pod_must),
		cmocka_unit_test(responses_follow_what_is_refused),
		cmocka_unit_test(mistakes_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
