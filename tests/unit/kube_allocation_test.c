#include <dlfcn.h>

#include "kube/checkpoint.h"
#include "kube_support.h"

#define UUID "-00000000-0000-4000-8000-000000000"
#define CHECKPOINT "kubelet/device-plugins/kubelet_internal_checkpoint"
#define INFORMATION(uuid, minor) \
	"Model: \t\t A100\nGPU UUID: \t " uuid "\nDevice Minor: \t " minor "\nGPU Excluded:\t No\n"

static struct allocations *allocations;
static int changes;

static const char *entry(const char *uid, const char *resource, const char *id)
{
	return text_of(
		"{\"PodUID\":\"%s\",\"ContainerName\":\"c\",\"ResourceName\":\"%s\",\"DeviceIDs\":{\"-1\":[\"%s\"]},\"AllocResp\":\"\"}",
		uid, resource, id);
}

static const char *checkpoint_text(const char *entries)
{
	return text_of(
		"{\"Data\":{\"PodDeviceEntries\":[%s],\"RegisteredDevices\":{}},\"Checksum\":1}",
		entries);
}

static void on_grant(void *context, const char *uid, const struct pod_grant *grant)
{
	const char **text = context;

	*text = text_of("%s%s:", *text, uid);
	for (int i = 0; i < 256; i++)
		if (grant->gpus[i / 64] >> i % 64 & 1)
			*text = text_of("%s gpu%d", *text, i);
	for (const uint16_t *cap = grant->caps; *cap; cap++)
		*text = text_of("%s %d", *text, *cap);
	*text = text_of("%s%s;", *text, grant->unresolved ? " ?" : "");
}

static const char *grants(void)
{
	const char *text = "";

	allocations_visit(allocations, on_grant, &text);
	return text;
}

static void on_change(void *context UNUSED)
{
	changes++;
}

static void follow(void)
{
	allocations_free(allocations);
	changes = 0;
	allocations =
		allocations_new_at(loop, folder, text_of("%s/kubelet", folder), on_change, NULL);
	assert_int_equal(changes, 0);
}

static int setup(void **state)
{
	folder_setup(state);
	file_put("proc/driver/nvidia/gpus/0000:01:00.0/information",
		 INFORMATION("GPU" UUID "000", "0"));
	file_put("proc/driver/nvidia/gpus/0000:02:00.0/information", INFORMATION("GPU-b", "70"));
	file_put("proc/driver/nvidia-caps/mig-minors",
		 "config 1\nmonitor 2\ngpu0/gi1/access 12\ngpu0/gi1/ci0/access 13\n"
		 "gpu0/gi1/ci1/access 14\ngpu1/gi2/access 156\ngpu1/gi2/ci0/access 157\n");
	file_put("sys/bus/pci/drivers/amdgpu/0000:c1:00.0/drm/renderD129/dev", "");
	file_put("sys/devices/platform/amdgpu_xcp_30/drm/renderD160/dev", "");
	return 0;
}

static int teardown(void **state)
{
	allocations_free(TAKE_PTR(allocations));
	return folder_teardown(state);
}

static void knows_each_plugins_ids(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{ "nvidia.com/gpu", "GPU" UUID "000", "p: gpu0;" },
		{ "nvidia.com/gpu.shared", "GPU-b::3", "p: gpu70;" },
		{ "nvidia.com/a100", "GPU-b", "p: gpu70;" },
		{ "nvidia.com/mig-1g.5gb", "MIG-GPU" UUID "000/1/1::0", "p: gpu0 12 14;" },
		{ "nvidia.com/gpu", "nvidia3", "p: gpu3;" },
		{ "nvidia.com/gpu", "nvidia3/vgpu1", "p: gpu3;" },
		{ "nvidia.com/gpu", "nvidia0/gi1", "p: gpu0 12 13;" },
		{ "nvidia.com/gpu", "nvidia1/gi2/vgpu0", "p: gpu1 156 157;" },
		{ "amd.com/gpu", "0000:c1:00.0", "p: gpu1;" },
		{ "amd.com/cpx_nps4", "amdgpu_xcp_30", "p: gpu32;" },
		{ "nvidia.com/gpu", "nvidia0/gi9", "p: gpu0 ?;" },
		{ "nvidia.com/gpu", "nvidia255", "p: ?;" },
		{ "nvidia.com/gpu", "nvidia0x", "p: ?;" },
		{ "amd.com/gpu", "0000:c2:00.0", "p: ?;" },
		{ "nvidia.com/hostdev", "0000:c1:00.0", "" },
		{ "rdma/hca", "nvidia0", "" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		file_put(CHECKPOINT, checkpoint_text(entry("p", cases[i][0], cases[i][1])));
		follow();
		assert_string_equal(grants(), cases[i][2]);
	}
}

static void follows_the_file(void **state UNUSED)
{
	follow();
	assert_false(allocations_are_known(allocations));
	file_put(CHECKPOINT, "{\"Data\":{\"PodDeviceEntries\":null}}");
	allocations_tick(allocations);
	assert_true(allocations_are_known(allocations) && changes == 1);

	file_put(
		CHECKPOINT,
		checkpoint_text(
			"{\"PodUID\":\"old\",\"ResourceName\":\"nvidia.com/gpu\",\"DeviceIDs\":[\"GPU-b\"]}"));
	RUN_UNTIL(changes == 2);
	file_put(CHECKPOINT, "{\"Data\":");
	allocations_tick(allocations);
	unlink(file_put(CHECKPOINT, "{}"));
	allocations_tick(allocations);
	assert_string_equal(grants(), "old: gpu70;");
	assert_int_equal(changes, 2);
}

static void waits_for_a_late_driver(void **state UNUSED)
{
	file_put(CHECKPOINT, checkpoint_text(entry("p", "amd.com/gpu", "0000:c2:00.0")));
	follow();
	file_put("sys/bus/pci/drivers/amdgpu/0000:c2:00.0/drm/renderD130/dev", "");
	allocations_tick(allocations);
	assert_string_equal(grants(), "p: gpu2;");
}

static void asks_nvml_for_other_uuids(void **state UNUSED)
{
	file_put(CHECKPOINT,
		 checkpoint_text(text_of("%s,%s", entry("a", "nvidia.com/gpu", "MIG" UUID "102::1"),
					 entry("b", "nvidia.com/gpu", "GPU" UUID "001"))));
	follow();
	assert_string_equal(grants(), "a: ?;b: ?;");
	RUN_UNTIL(changes);
	assert_string_equal(grants(), "a: gpu1 156 157;b: gpu1;");
}

/* The kubelet writes its entries in the order of a Go map. */
static void order_is_no_change(void **state UNUSED)
{
	static const char *const ids[] = { "nvidia0/gi1", "nvidia1/gi2", "GPU-b", "nvidia5", "x" };
	const char *entries[12];
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++)
		entries[i] = entry(text_of("p%u", random_below(&seed, 3)), "nvidia.com/gpu",
				   ids[random_below(&seed, ARRAY_SIZE(ids))]);
	for (int round = 0; round < 50; round++) {
		const size_t other = random_below(&seed, ARRAY_SIZE(entries));
		const char *text = entries[other];

		entries[other] = entries[0];
		entries[0] = text;
		for (size_t i = 1; i < ARRAY_SIZE(entries); i++)
			text = text_of("%s,%s", text, entries[i]);
		file_put(CHECKPOINT, checkpoint_text(text));
		if (!round)
			follow();
		event_base_loop(loop, EVLOOP_NONBLOCK);
	}
	assert_int_equal(changes, 0);
}

static void says_when_caps_do_not_fit(void **state UNUSED)
{
	const char *minors = "", *entries = entry("p", "nvidia.com/gpu", "nvidia0");

	for (int i = 1; i <= 16; i++) {
		minors = text_of("%sgpu0/gi%d/access %d\ngpu0/gi%d/ci0/access %d\n", minors, i,
				 2 * i, i, 2 * i + 1);
		entries = text_of("%s,%s", entries,
				  entry("p", "nvidia.com/gpu", text_of("nvidia0/gi%d", i)));
	}
	file_put("proc/driver/nvidia-caps/mig-minors", minors);
	file_put(CHECKPOINT, checkpoint_text(entries));
	follow();
	assert_contains(grants(), " 30 31 32 ?;");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(int argc UNUSED, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(knows_each_plugins_ids),  TEST(follows_the_file),
		TEST(waits_for_a_late_driver), TEST(asks_nvml_for_other_uuids),
		TEST(order_is_no_change),      TEST(says_when_caps_do_not_fit),
	};

	/* Once loaded, the stand-in answers to NVML's name, even where the real one is installed.
	 */
	if (!dlopen(text_of("%.*s../guest/nvml.so", (int)(basename(*argv) - *argv), *argv),
		    RTLD_NOW)) {
		puts(dlerror());
		return 1;
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
