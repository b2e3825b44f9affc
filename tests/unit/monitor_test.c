/* The parsers and tables behind the monitor. */
#include "policy_support.h"

#include "base/duration.h"
#include "gpu/entry_points.h"
#include "gpu/miners.h"
#include "gpu/vllm.h"
#include "gpu/xid.h"
#include "policy/code.h"

#define HASH "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define KERNEL_LOG "4,77,123456,-;NVRM: Xid (PCI:0000:3b:00"

static void xids_are_read_from_the_start_of_a_kernel_record(void **state)
{
	static const struct {
		const char *record;
		uint32_t code, pid;
		enum xid_kind kind;
	} cases[] = {
		{ KERNEL_LOG "): 31, pid=42, name=a, MMU Fault", 31, 42, XID_ACCESS },
		{ KERNEL_LOG " GPU-I:01 GPU-CI:00): 43, pid=7, name=a, Ch 8", 43, 7,
		  XID_APPLICATION },
		{ KERNEL_LOG "): 13, pid='<unknown>', name=pid=1, , text", 13, 0, XID_ACCESS },
		{ KERNEL_LOG "): 79, GPU has fallen off the bus.", 79, 0, XID_HARDWARE },
		{ KERNEL_LOG "): 154, pid=99999999999, name=a, text", 154, 0, XID_OTHER },
	};
	static const char *const others[] = {
		"12,77,1,-;NVRM: Xid (PCI:0000:3b:00): 31, pid=1, name=a, from a process",
		"6,77,1,-;NVRM: Xid (PCI:[12]: segfault at 0",
		"6,77,1,-;audit: comm=;NVRM: Xid (PCI:0000:3b:00): 31, pid=1, name=a, ",
		KERNEL_LOG "/../..): 31, pid=1, name=a, ",
	};
	uint64_t sequence;
	struct xid xid;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_true(xid_parse(cases[i].record, &sequence, &xid));
		assert_string_equal(xid.bus, "0000:3b:00");
		assert_int_equal(xid.code, cases[i].code);
		assert_int_equal(xid.pid, cases[i].pid);
		assert_int_equal(xid.kind, cases[i].kind);
	}
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		sequence = 0;
		assert_false(xid_parse(others[i], &sequence, &xid));
		assert_int_equal(sequence, 77);
	}

	/* As an H100 logged it. */
	assert_true(xid_parse(
		"4,356,84419648,c;NVRM: Xid (PCI:0000:00:06): 31, pid=1300, name=uvm, channel 0x0000000a, intr 00000000. MMU Fault: ENGINE GRAPHICS GPC1 GPCCLIENT_T1_8 faulted @ 0x7000_dead0000. Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_READ",
		&sequence, &xid));
	assert_true(xid.kind == XID_ACCESS && xid.pid == 1300);
}

static void a_vllm_command_line_gives_its_ports(void **state)
{
	static const char *const cases[][2] = {
		{ "vllm|serve|--port|8000|--other|tcp://*:1", "" },
		{ "vllm|--kv-events-config|{\"enable_kv_cache_events\": true}", "5557 " },
		{ "vllm|--kv_events_config={\"endpoint\":\"tcp://[::]:70\",\"replay_endpoint\":\"tcp://*:80\"}|-dp|2",
		  "70 80 71 81 " },
		{ "vllm|--kv-events-config.endpoint|tcp://*:65535|--data-parallel-size=3",
		  "65535 " },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup_free char *arguments = strdup(cases[i][0]);
		cleanup_buffer struct buffer got = {};
		uint16_t ports[VLLM_PORTS_MAX];
		size_t count;

		for (char *rest = arguments; strsep(&rest, "|");)
			;
		count = vllm_event_ports(arguments, strlen(cases[i][0]), ports);
		add(&got, "%s", "");
		for (size_t j = 0; j < count; j++)
			add(&got, "%u ", ports[j]);
		assert_string_equal(got.text, cases[i][1]);
	}
}

static void every_variant_of_an_entry_point_is_found(void **state)
{
	static const char *const cases[][2] = {
		{ "cuCtxCreate_v4", "cuCtxCreate" },
		{ "cuModuleLoadDataEx", "cuModuleLoadDataEx" },
		{ "cuLaunchKernelEx_ptsz", "cuLaunchKernelEx" },
		{ "cuMemcpyHtoDAsync_v2_ptsz", "cuMemcpyHtoD*" },
		{ "hipLaunchKernel_spt", "hipLaunchKernel" },
		{ "cuLaunchHostFunc", "unknown" },
		{ "cuModuleLoadingMode", "unknown" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(entry_point_at(entry_point_find(cases[i][0]))->name,
				    cases[i][1]);
}

static void a_policy_judges_code(void **state)
{
	cleanup_policy struct policy *policy =
		must_parse(TENANT "gpu: {code: {allow: [SHA256:" HASH
				  ", /usr/lib/libcublas.so.13, /opt/], deny: [gemm, '*_hash']}}");
	const struct policy_code *code = &policy->tenants->gpu_code;

	(void)state;
	assert_true(policy_code_lists_hash(&code->allow, HASH));
	assert_false(policy_code_lists_hash(&code->deny, HASH));
	assert_true(policy_code_allows_origin(code, "/usr/lib/libcublas.so.13.0.2"));
	assert_true(policy_code_allows_origin(code, "/opt/a/b.so"));
	assert_false(policy_code_allows_origin(code, "/usr/lib/libcublas.so.13.other"));
	assert_false(policy_code_allows_origin(code, "/optional"));
	assert_false(policy_code_allows_origin(code, NULL));
	assert_true(policy_code_denies_kernel(code, "_Z4gemmIiEvv", "void gemm<int>()"));
	assert_true(policy_code_denies_kernel(code, "coin_hash", ""));
	assert_false(policy_code_denies_kernel(code, "sgemm", ""));
	assert_string_equal(miner_of_kernel("_Z13ethash_searchPV14Search_resultsm"), "ethminer");
	assert_null(miner_of_kernel("gpu_hash_table_insert"));
}

static void mistakes_in_its_keys_are_named(void **state)
{
	(void)state;
	assert_refused(TENANT "gpu: {code: {allow: libcublas.so}}", "5:25", "absolute path");
	assert_refused(TENANT "gpu: {code: {deny: " HASH "0}}", "5:24", "64 hex digits");
	assert_refused(TENANT "gpu: {code: {deny: [sha256: " HASH "]}}", NULL, "no space");
	assert_refused(TENANT "gpu: {code: {allow: }}", NULL, "write []");
	assert_refused(TENANT "gpu: {faults: 0}", "5:19", "from 1");
	assert_refused(TENANT "gpu: {memory_events: ture}", "5:26", "\"true\"");
}

static void tripwires_report_unless_a_rule_says_otherwise(void **state)
{
	cleanup_policy struct policy *plain =
		must_parse(ENFORCED "respond: kill\n    profile: agent");
	cleanup_policy struct policy *named =
		must_parse(TENANT_UNDER("mode: enforce\nrules: {gpu.code: kill}\n"));

	(void)state;
	for (enum check check = CHECK_CODE; check <= CHECK_LISTEN; check++)
		assert_int_equal(plain->tenants->actions[check], ACTION_AUDIT);
	assert_int_equal(named->tenants->actions[CHECK_CODE], ACTION_KILL);
}

static void durations_have_units(void **state)
{
	double seconds;

	(void)state;
	assert_true(duration_parse("1.5m", &seconds) == 0 && seconds == 90);
	assert_true(duration_parse("7", &seconds) == 0 && seconds == 7);
	assert_int_equal(duration_parse("-1s", &seconds), -EINVAL);
	assert_int_equal(duration_parse("3 weeks", &seconds), -EINVAL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(xids_are_read_from_the_start_of_a_kernel_record),
		cmocka_unit_test(a_vllm_command_line_gives_its_ports),
		cmocka_unit_test(every_variant_of_an_entry_point_is_found),
		cmocka_unit_test(a_policy_judges_code),
		cmocka_unit_test(mistakes_in_its_keys_are_named),
		cmocka_unit_test(tripwires_report_unless_a_rule_says_otherwise),
		cmocka_unit_test(durations_have_units),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
