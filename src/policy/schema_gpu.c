/* A tenant's "gpu". */
#include "policy/schema.h"

#include <string.h>

#include "gpu/commands.h"
#include "policy/rule.h"
#include "policy/suggest.h"

#define ESCAPE_MAX 0xff
#define ESCAPE_XFER_CMD 0xd3
#define MEMORY_PLAUSIBLE (1 << 20)

static int read_devices(struct report *report, const struct node *node,
			struct policy_tenant *tenant)
{
	struct value_list list;
	int r;

	if (node->kind == NODE_NULL)
		return report_fail(
			report, node->mark,
			"gpu.devices has no value; write [] to allow no GPU, or remove it to allow any");
	r = value_list(report, node, "gpu.devices", &list);
	if (r < 0)
		return r;
	for (size_t i = 0; i < list.count; i++) {
		const struct node *item = value_list_at(&list, i);
		const char *text;
		uint32_t minor;

		r = value_text(report, item, "an entry of gpu.devices", &text);
		if (r < 0)
			return r;
		if (strcasecmp(text, "assigned") == 0)
			return report_fail(
				report, item->mark,
				"\"assigned\" for gpu.devices is not supported by this release; list the GPUs by number");
		if (value_parse_number(text, GPU_MINORS - 1, &minor) < 0)
			return report_fail(
				report, item->mark,
				"%s in gpu.devices is not a GPU number from 0 to %d; write [0, 1] for /dev/nvidia0 and /dev/nvidia1",
				QUOTE(text), GPU_MINORS - 1);
		tenant->gpu_devices[minor / 64] |= 1ULL << (minor % 64);
	}
	tenant->gpu_devices_limited = true;
	return 0;
}

static int read_memory(struct report *report, const struct node *node, struct policy_tenant *tenant)
{
	const char *text;
	int r;

	r = value_text(report, node, "gpu.memory", &text);
	if (r < 0)
		return r;
	if (strcasecmp(text, "unlimited") == 0) {
		tenant->gpu_memory = 0;
		return 0;
	}

	r = value_parse_size(text + (text[0] == '-'), &tenant->gpu_memory);
	if (r == -EINVAL)
		return report_fail(
			report, node->mark,
			"gpu.memory %s is not a size; write it as 16GiB, 1.5Gi, 500MB, a number of bytes or \"unlimited\"",
			QUOTE(text));
	if (text[0] == '-' || (r == 0 && tenant->gpu_memory == 0))
		return report_fail(
			report, node->mark,
			"gpu.memory %s must be more than zero; write \"unlimited\" for no limit, or \"devices: []\" for no GPU",
			QUOTE(text));
	if (r < 0)
		return report_fail(report, node->mark,
				   "gpu.memory %s is too large to count in 64 bits", QUOTE(text));

	if (tenant->gpu_memory < MEMORY_PLAUSIBLE) {
		r = report_warn(report, node->mark,
				"gpu.memory %s is less than 1 MiB; check its unit", QUOTE(text));
		if (r < 0)
			return r;
	}
	return report_warn(report, node->mark, "gpu.memory is not enforced by this release");
}

static int read_groups(struct report *report, const struct node *node, struct policy_tenant *tenant)
{
	static const char *const names[GPU_GROUP_COUNT + 1] = { GPU_GROUPS(AS_WORD) };
	struct value_list list;
	int r;

	r = value_list(report, node, "gpu.groups", &list);
	if (r < 0)
		return r;
	for (size_t i = 0; i < list.count; i++) {
		r = value_word(report, value_list_at(&list, i), "gpu.groups",
			       &(struct words){ .known = names });
		if (r < 0)
			return r;
		tenant->gpu_groups |= GPU_GROUP_BIT(r);
	}
	return 0;
}

static int add_command(struct schema *schema, const struct node *node, struct policy_tenant *tenant,
		       struct policy_command command)
{
	struct policy_command *commands = tenant->gpu_commands;

	if (command.kind == GPU_KIND_ESCAPE && command.number == ESCAPE_XFER_CMD)
		return report_fail(
			schema->report, node->mark,
			"%s can never be allowed: XFER_CMD wraps any other command, which would then pass unchecked",
			QUOTE(node->text));
	if (++schema->command_count > POLICY_COMMANDS_MAX)
		return report_fail(schema->report, node->mark,
				   "more than the limit of %d gpu.commands in one policy",
				   POLICY_COMMANDS_MAX);
	for (size_t i = 0; i < tenant->gpu_command_count; i++)
		if (commands[i].kind == command.kind && commands[i].number == command.number)
			return 0;

	commands = reallocarray(commands, tenant->gpu_command_count + 1, sizeof(*commands));
	if (!commands)
		return -ENOMEM;
	commands[tenant->gpu_command_count++] = command;
	tenant->gpu_commands = commands;
	return 0;
}

static int read_numbered_command(struct schema *schema, const struct node *node,
				 struct policy_tenant *tenant)
{
	/* The kinds after GPU_KIND_UVM are whole devices, whose requests are not told apart. */
	const char *names[GPU_KIND_UVM + 2] = {};
	const char *number = strchr(node->text, ':') + 1;
	cleanup_free char *kind = strndup(node->text, number - 1 - node->text);
	struct policy_command command;
	struct node kind_node = *node;
	uint32_t max;
	int r;

	if (!kind)
		return -ENOMEM;
	for (unsigned int i = 0; i <= GPU_KIND_UVM; i++)
		names[i] = gpu_kind_name(i);
	kind_node.text = kind;
	r = value_word(schema->report, &kind_node, "the kind of a GPU command",
		       &(struct words){ .known = names });
	if (r < 0)
		return r;

	command.kind = r;
	max = command.kind == GPU_KIND_ESCAPE ? ESCAPE_MAX : UINT32_MAX;
	if (value_parse_number(number, max, &command.number) < 0)
		return report_fail(
			schema->report, node->mark,
			"%s in gpu.commands needs a number from 0 to 0x%x after the colon",
			QUOTE(node->text), max);
	return add_command(schema, node, tenant, command);
}

static int read_named_command(struct schema *schema, const struct node *node,
			      struct policy_tenant *tenant)
{
	struct suggestion suggestion = { .word = node->text };
	bool found = false;

	/* A memory class has the same name under two kinds. */
	for (size_t i = 0; i < gpu_command_count; i++) {
		const struct gpu_command *known = &gpu_commands[i];
		int r;

		if (strcasecmp(known->name, node->text) != 0)
			continue;
		r = add_command(schema, node, tenant,
				(struct policy_command){ known->kind, known->number });
		if (r < 0)
			return r;
		found = true;
	}
	if (found)
		return 0;

	for (size_t i = 0; i < gpu_command_count; i++)
		suggest_offer(&suggestion, gpu_commands[i].name);
	if (suggestion.best)
		return report_fail(schema->report, node->mark,
				   "unknown GPU command %s; did you mean \"%s\"?",
				   QUOTE(node->text), suggestion.best);
	return report_fail(
		schema->report, node->mark,
		"unknown GPU command %s; give the driver's name for it, or KIND:NUMBER such as control:0x20800122",
		QUOTE(node->text));
}

static int read_commands(struct schema *schema, const struct node *node,
			 struct policy_tenant *tenant)
{
	struct value_list list;
	int r = value_list(schema->report, node, "gpu.commands", &list);

	for (size_t i = 0; i < list.count && r == 0; i++) {
		const struct node *item = value_list_at(&list, i);
		const char *text;

		if (item->kind == NODE_MAP)
			return report_fail(
				schema->report, item->mark,
				"write a GPU command as KIND:NUMBER, with no space after the colon");
		r = value_text(schema->report, item, "an entry of gpu.commands", &text);
		if (r < 0)
			return r;
		r = strchr(text, ':') ? read_numbered_command(schema, item, tenant)
				      : read_named_command(schema, item, tenant);
	}
	return r;
}

static int warn_if_allowed(struct report *report, const struct node *node, const char *what,
			   const struct policy_tenant *tenant, enum check check)
{
	if (!node || tenant->actions[check] != ACTION_ALLOW)
		return 0;
	return report_warn(
		report, node->mark, "%s has no effect, since %s is off for tenant \"%s\"%s", what,
		rule_name(rule_of_check(check)), tenant->name,
		tenant->profile == PROFILE_INFRASTRUCTURE
			? "; the infrastructure profile checks only what the tenant's own rules name"
			: "");
}

int schema_read_gpu(struct schema *schema, const struct node *node, struct policy_tenant *tenant)
{
	enum {
		DEVICES,
		MEMORY,
		GROUPS,
		COMMANDS,
		KEYS
	};
	const struct words keys = { .known = WORDS("devices", "memory", "groups", "commands") };
	struct report *report = schema->report;
	const struct node *values[KEYS] = {};
	int r;

	r = value_fields(report, node, "gpu", &keys, values);
	if (r == 0 && values[DEVICES])
		r = read_devices(report, values[DEVICES], tenant);
	if (r == 0 && values[MEMORY])
		r = read_memory(report, values[MEMORY], tenant);
	if (r == 0)
		r = read_groups(report, values[GROUPS], tenant);
	if (r == 0)
		r = read_commands(schema, values[COMMANDS], tenant);

	if (r == 0)
		r = warn_if_allowed(report, values[DEVICES], "gpu.devices", tenant, CHECK_DEVICE);
	if (r == 0)
		r = warn_if_allowed(report, values[GROUPS], "gpu.groups", tenant, CHECK_IOCTL);
	if (r == 0)
		r = warn_if_allowed(report, values[COMMANDS], "gpu.commands", tenant, CHECK_IOCTL);
	return r;
}
