/* From profiles, modes and responses to one action for each check. */
#include "policy_support.h"

#define GROUP(name) GPU_GROUP_BIT(GPU_GROUP_##name)

struct resolution {
	const char *top, *tenant;
	/*
	 * A letter for each check: allow (.), audit (a), deny (D) or kill (K). In order: exec,
	 * fileless; reach, attach, attach to own; privilege, sudo; private, device, ioctl, tamper.
	 */
	const char *actions;
};

static struct policy *parse_with(const char *top, const char *tenant)
{
	cleanup_buffer struct buffer buffer = {};

	add(&buffer, "{version: 1, tenants: [{name: a, match: {cgroup: /a}, %s}], %s}", tenant,
	    top);
	return must_parse(buffer.text);
}

static void assert_checks(const struct resolution *cases, size_t count, enum check first,
			  enum check last)
{
	for (size_t i = 0; i < count; i++) {
		cleanup_policy struct policy *policy = parse_with(cases[i].top, cases[i].tenant);
		char actions[2 * CHECK_COUNT] = "", *out = actions;

		for (enum check check = first; check <= last; check++) {
			if (check == CHECK_REACH || check == CHECK_PRIVILEGE ||
			    check == CHECK_PRIVATE)
				*out++ = ' ';
			*out++ = ".aDK"[policy->tenants->actions[check]];
		}
		if (strcmp(actions, cases[i].actions) != 0)
			fail_msg("top {%s}, tenant {%s}: got %s, expected %s", cases[i].top,
				 cases[i].tenant, actions, cases[i].actions);
	}
}

static void assert_resolved(const struct resolution *cases, size_t count)
{
	assert_checks(cases, count, CHECK_EXEC, CHECK_TAMPER);
}

#define ENFORCE "mode: enforce, "
#define AGENT "profile: agent, "
#define TRAINING "profile: training, "
#define INFRASTRUCTURE "profile: infrastructure, "
#define LIST "exec: {allow: /a}, "

static void profile_actions(void **state)
{
	static const struct resolution cases[] = {
		{ ENFORCE, "", ".D DD. DD DDDD" },
		{ ENFORCE, "profile: inference", ".D DD. DD DDDD" },
		{ ENFORCE, TRAINING, ".D DD. Da DDDD" },
		{ ENFORCE, AGENT, ".D DKK DD DDDD" },
		{ ENFORCE, INFRASTRUCTURE, ".. ... .. ...." },
		{ ENFORCE, LIST, "DD DD. DD DDDD" },
		{ ENFORCE, LIST TRAINING, "DD DD. Da DDDD" },
		{ ENFORCE, LIST AGENT, "DD DKK DD DDDD" },
		{ ENFORCE, LIST INFRASTRUCTURE, "D. ... .. ...." },
		{ "", "", ".a aa. aa aaaa" },
		{ "", LIST AGENT, "aa aaa aa aaaa" },
		{ "", INFRASTRUCTURE, ".. ... .. ...." },
	};

	(void)state;
	assert_resolved(cases, ARRAY_SIZE(cases));
}

/* quota, share, mmap, dma, race, fuzz */
static void profile_gpu_actions(void **state)
{
	static const struct resolution cases[] = {
		{ ENFORCE, "", ".DDaKa" },
		{ ENFORCE, TRAINING "gpu: {pinned: 1Gi}", "DDDaKa" },
		{ ENFORCE, AGENT, "DDDDKK" },
		{ ENFORCE, INFRASTRUCTURE, "....aa" },
		{ ENFORCE, INFRASTRUCTURE "gpu: {memory: 1Gi}, rules: {gpu.race: enforce}",
		  "D...Ka" },
		{ ENFORCE, "rules: {gpu.dma: deny, gpu.fuzz: kill}", ".DDDKK" },
		{ "", AGENT, "aaaaaa" },
	};

	(void)state;
	assert_checks(cases, ARRAY_SIZE(cases), CHECK_QUOTA, CHECK_FUZZ);
}

static void profile_gpu_defaults(void **state)
{
	static const struct {
		const char *tenant;
		uint32_t groups;
		uint64_t memory;
	} cases[] = {
		{ "", GROUP(COMPUTE) | GROUP(RDMA) | GROUP(FABRIC), 0 },
		{ TRAINING, GROUP(COMPUTE) | GROUP(RDMA) | GROUP(FABRIC) | GROUP(PROFILING), 0 },
		{ AGENT, GROUP(COMPUTE), 16ULL << 30 },
		{ AGENT "gpu: {memory: unlimited, groups: RDMA}", GROUP(COMPUTE) | GROUP(RDMA), 0 },
		{ INFRASTRUCTURE, GPU_GROUPS_ALL, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup_policy struct policy *policy = parse_with("", cases[i].tenant);

		assert_int_equal(policy->tenants->gpu_groups, cases[i].groups);
		assert_int_equal(policy->tenants->gpu_limits[MEMORY_DEVICE], cases[i].memory);
	}
}

static void mode_precedence(void **state)
{
	static const struct resolution cases[] = {
		{ "", ENFORCE, ".D DD. DD DDDD" },
		{ ENFORCE, "mode: audit", ".a aa. aa aaaa" },
		{ "rules: {gpu.ioctl: enforce}", "", ".a aa. aa aaDa" },
		{ "rules: {gpu.ioctl: enforce}", "mode: audit", ".a aa. aa aaaa" },
		{ "rules: {gpu.ioctl: audit}", ENFORCE, ".D DD. DD DDaD" },
		{ "rules: {gpu.ioctl: off}", ENFORCE, ".D DD. DD DD.D" },
		{ "rules: {gpu.ioctl: off}", "mode: audit", ".a aa. aa aaaa" },
		{ "rules: {gpu.ioctl: off}", "rules: {gpu.ioctl: enforce}", ".a aa. aa aaDa" },
		{ "", "mode: audit, rules: {file.private: {mode: enforce}}", ".a aa. aa Daaa" },
		{ ENFORCE, AGENT "rules: {process.snoop: off}", ".D ... DD DDDD" },
	};

	(void)state;
	assert_resolved(cases, ARRAY_SIZE(cases));
}

static void response_precedence(void **state)
{
	static const struct resolution cases[] = {
		{ ENFORCE "respond: kill", TRAINING LIST, "KK KK. Ka KKKK" },
		{ ENFORCE "respond: kill", AGENT "respond: deny", ".D DKK DD DDDD" },
		{ ENFORCE "respond: deny", "respond: kill", ".K KK. KK KKKK" },
		{ "respond: kill", "rules: {gpu.ioctl: kill}", ".a aa. aa aaaa" },
		{ ENFORCE "rules: {gpu.ioctl: kill}", "", ".D DD. DD DDKD" },
		{ ENFORCE "respond: deny, rules: {gpu.ioctl: kill}", "", ".D DD. DD DDKD" },
		{ ENFORCE "rules: {gpu.ioctl: kill}", "respond: deny", ".D DD. DD DDDD" },
		{ ENFORCE "rules: {gpu.device: deny}", "respond: kill", ".K KK. KK KDKK" },
		{ ENFORCE "rules: {gpu.device: deny}", "rules: {gpu.device: kill}",
		  ".D DD. DD DKDD" },
		{ ENFORCE "rules: {process.snoop: deny}", AGENT, ".D DDD DD DDDD" },
		{ ENFORCE, AGENT "rules: {process.snoop: {respond: deny}}", ".D DDD DD DDDD" },
	};

	(void)state;
	assert_resolved(cases, ARRAY_SIZE(cases));
}

static void only_a_tenants_own_rule_switches_a_check_on(void **state)
{
	static const struct resolution cases[] = {
		{ ENFORCE, TRAINING "rules: {privilege.escalation: deny}", ".D DD. DD DDDD" },
		{ ENFORCE, TRAINING "rules: {privilege.escalation: enforce}", ".D DD. Da DDDD" },
		{ ENFORCE "rules: {privilege.escalation: kill}", TRAINING, ".D DD. Ka DDDD" },
		{ ENFORCE, "rules: {process.snoop: kill, process.exec: kill}", ".D KK. DD DDDD" },
		{ ENFORCE, INFRASTRUCTURE "rules: {process.snoop: kill}", ".. KK. .. ...." },
		{ "", INFRASTRUCTURE "rules: {gpu.device: enforce}", ".. ... .. .D.." },
		{ ENFORCE, INFRASTRUCTURE "rules: {gpu.device: audit}", ".. ... .. .a.." },
		{ "respond: kill", INFRASTRUCTURE "rules: {gpu.device: enforce}",
		  ".. ... .. .K.." },
		{ ENFORCE "rules: {gpu.device: kill, gpu.ioctl: audit}", INFRASTRUCTURE,
		  ".. ... .. ...." },
	};

	(void)state;
	assert_resolved(cases, ARRAY_SIZE(cases));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(profile_actions),
		cmocka_unit_test(profile_gpu_actions),
		cmocka_unit_test(profile_gpu_defaults),
		cmocka_unit_test(mode_precedence),
		cmocka_unit_test(response_precedence),
		cmocka_unit_test(only_a_tenants_own_rule_switches_a_check_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
