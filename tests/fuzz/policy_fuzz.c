/* Any bytes give either a policy that keeps the promises in policy.h, or a safe message. */
#include <assert.h>
#include <string.h>

#include "policy/pod.h"

static void check_message(const char *message)
{
	assert(strncmp(message, "p:", 2) == 0 && message[2] >= '1' && message[2] <= '9');
	for (; *message; message++)
		assert((unsigned char)*message >= 0x20 && *message != 0x7f);
}

static void check_path(const char *path)
{
	assert(path[0] == '/');
	assert(!strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/../"));
}

static void check_tenant(const struct policy *policy, const struct policy_tenant *tenant)
{
	assert(tenant->name[0] && !tenant->name[TENANT_NAME_SIZE - 1]);
	assert(!!tenant->cgroup + !!tenant->containers.count + policy_tenant_matches_pods(tenant) ==
	       1);
	if (tenant->cgroup) {
		check_path(tenant->cgroup);
		assert(tenant->shadowed == (policy_match_cgroup(policy, tenant->cgroup) != tenant));
	}
	for (size_t i = 0; i < tenant->exec_allow.count; i++)
		check_path(tenant->exec_allow.items[i]);
	for (size_t i = 0; i < tenant->private_paths.count; i++) {
		check_path(tenant->private_paths.items[i]);
		assert(strrchr(tenant->private_paths.items[i], '/')[1]);
	}
	for (size_t i = 0; i < tenant->gpu_command_count; i++) {
		const struct policy_command *command = &tenant->gpu_commands[i];

		assert(command->kind != GPU_KIND_ESCAPE ||
		       (command->number <= 0xff && command->number != 0xd3));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(policy_freep) struct policy *policy = NULL;
	struct error error = {};

	if (policy_parse("p", (const char *)data, size, &policy, &error) < 0) {
		check_message(error.text);
		return 0;
	}
	for (size_t i = 0; i < policy->tenant_count; i++)
		check_tenant(policy, &policy->tenants[i]);
	for (size_t i = 0; i < policy->warning_count; i++)
		check_message(policy->warnings[i]);
	return 0;
}
