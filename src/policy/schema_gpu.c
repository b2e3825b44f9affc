/* A tenant's "gpu". */
#include "policy/schema.h"

#include <string.h>

#include "gpu/commands.h"
#include "policy/pod.h"
#include "policy/rule.h"
#include "policy/suggest.h"

#define ESCAPE_MAX 0xff
#define ESCAPE_XFER_CMD 0xd3
#define FAULTS_MAX 1000000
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
		if (strcasecmp(text, "assigned") == 0 && list.count == 1 &&
		    (policy_tenant_matches_pods(tenant) || tenant->is_default)) {
			tenant->gpu_assignment = policy_tenant_matches_pods(tenant)
							 ? ASSIGNED_ALWAYS
							 : ASSIGNED_IF_KNOWN;
			return 0;
		}
		if (strcasecmp(text, "assigned") == 0)
			return report_fail(
				report, item->mark,
				"\"assigned\" for gpu.devices stands alone, in an entry that matches pods; elsewhere list the GPUs by number");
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

static int read_limit(struct report *report, const struct node *node, const char *what,
		      uint64_t *limit)
{
	const char *text;
	int r;

	r = value_text(report, node, what, &text);
	if (r < 0)
		return r;
	if (strcasecmp(text, "unlimited") == 0) {
		*limit = 0;
		return 0;
	}

	r = value_parse_size(text + (text[0] == '-'), limit);
	if (r == -EINVAL)
		return report_fail(
			report, node->mark,
			"%s %s is not a size; write it as 16GiB, 1.5Gi, 500MB, a number of bytes or \"unlimited\"",
			what, QUOTE(text));
	if (text[0] == '-' || (r == 0 && *limit == 0))
		return report_fail(
			report, node->mark,
			"%s %s must be more than zero; write \"unlimited\" for no limit, or \"devices: []\" for no GPU",
			what, QUOTE(text));
	if (r < 0)
		return report_fail(report, node->mark, "%s %s is too large to count in 64 bits",
				   what, QUOTE(text));
	if (*limit < MEMORY_PLAUSIBLE)
		return report_warn(report, node->mark, "%s %s is less than 1 MiB; check its unit",
				   what, QUOTE(text));
	return 0;
}

static int read_faults(struct report *report, const struct node *node, uint32_t *ret)
{
	const char *text;
	int r = value_text(report, node, "gpu.faults", &text);

	if (r == 0 && (value_parse_number(text, FAULTS_MAX, ret) < 0 || *ret == 0))
		return report_fail(report, node->mark, "gpu.faults %s is not a number from 1 to %d",
				   QUOTE(text), FAULTS_MAX);
	return r;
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
	const char *names[GPU_KIND_COUNT + 1] = {};
	const char *number = strchr(node->text, ':') + 1;
	cleanup_free char *kind = strndup(node->text, number - 1 - node->text);
	struct policy_command command;
	struct node kind_node = *node;
	uint32_t max;
	int r;

	if (!kind)
		return -ENOMEM;
	for (unsigned int i = 0; i < GPU_KIND_COUNT; i++)
		names[i] = gpu_kind_name(i);
	kind_node.text = kind;
	r = value_word(schema->report, &kind_node, "the kind of a GPU command",
		       &(struct words){ .known = names });
	if (r < 0)
		return r;

	command.kind = r;
	max = command.kind == GPU_KIND_ESCAPE || command.kind >= GPU_KIND_NVFS ? ESCAPE_MAX
									       : UINT32_MAX;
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

enum {
	LIMITS, /* one for each enum memory_kind */
	DEVICES = MEMORY_KIND_COUNT,
	GROUPS,
	COMMANDS,
	CODE,
	FAULTS,
	SHARE_WITH,
	MEMORY_EVENTS,
	KEYS
};

static const struct words keys = {
	.known = WORDS("memory", "pinned", "managed", "devices", "groups", "commands", "code",
		       "faults", "share_with", "memory_events"),
};

static const struct {
	const char *name;
	enum check check;
} settings[KEYS] = {
	{ "gpu.memory", CHECK_QUOTA },     { "gpu.pinned", CHECK_QUOTA },
	{ "gpu.managed", CHECK_QUOTA },    { "gpu.devices", CHECK_DEVICE },
	{ "gpu.groups", CHECK_IOCTL },     { "gpu.commands", CHECK_IOCTL },
	{ "gpu.code", CHECK_CODE },        { "gpu.faults", CHECK_FAULT },
	{ "gpu.share_with", CHECK_SHARE },
};

int schema_read_gpu(struct schema *schema, const struct node *node, struct policy_tenant *tenant)
{
	struct report *report = schema->report;
	const struct node *values[KEYS] = {};
	int r;

	r = value_fields(report, node, "gpu", &keys, values);
	if (r == 0 && values[DEVICES])
		r = read_devices(report, values[DEVICES], tenant);
	for (enum memory_kind kind = 0; r == 0 && kind < MEMORY_KIND_COUNT; kind++)
		if (values[LIMITS + kind])
			r = read_limit(report, values[LIMITS + kind], settings[LIMITS + kind].name,
				       &tenant->gpu_limits[kind]);
	if (r == 0)
		r = read_groups(report, values[GROUPS], tenant);
	if (r == 0)
		r = read_commands(schema, values[COMMANDS], tenant);
	if (r == 0)
		r = schema_read_code(schema, values[CODE], &tenant->gpu_code);
	if (r == 0 && values[FAULTS])
		r = read_faults(report, values[FAULTS], &tenant->gpu_faults);
	if (r == 0 && values[MEMORY_EVENTS])
		r = value_flag(report, values[MEMORY_EVENTS], "gpu.memory_events",
			       &tenant->memory_events);
	schema->peers[tenant - report->policy->tenants] = values[SHARE_WITH];
	return r;
}

/* gpu.share_with is left out, since it also lets the other side reach this tenant. */
int schema_warn_of_idle_gpu(struct report *report, const struct node *node,
			    const struct policy_tenant *tenant)
{
	const struct node *values[KEYS] = {};
	int r = value_fields(report, node, "gpu", &keys, values);

	for (int key = 0; r == 0 && key < SHARE_WITH; key++) {
		enum check check = settings[key].check;

		if (!values[key] || tenant->actions[check] != ACTION_ALLOW ||
		    (key < DEVICES && !tenant->gpu_limits[key]))
			continue;
		r = report_warn(
			report, values[key]->mark,
			"%s has no effect, since %s is off for tenant \"%s\"%s", settings[key].name,
			rule_name(rule_of_check(check)), tenant->name,
			tenant->profile == PROFILE_INFRASTRUCTURE && check != CHECK_QUOTA
				? "; the infrastructure profile checks only what the tenant's own rules name"
				: "");
	}
	return r;
}

static int read_peer(struct report *report, const struct node *node, uint16_t *ret)
{
	const struct policy *policy = report->policy;
	struct suggestion suggestion = {};
	int r = value_text(report, node, "an entry of gpu.share_with", &suggestion.word);

	*ret = POLICY_HOST;
	if (r < 0 || strcasecmp(suggestion.word, "host") == 0)
		return r;
	for (*ret = 0; *ret < policy->tenant_count; ++*ret)
		if (strcmp(policy->tenants[*ret].name, suggestion.word) == 0)
			return 0;

	for (size_t i = 0; i < policy->tenant_count; i++)
		suggest_offer(&suggestion, policy->tenants[i].name);
	if (suggestion.best)
		return report_fail(report, node->mark,
				   "unknown tenant %s in gpu.share_with; did you mean \"%s\"?",
				   QUOTE(suggestion.word), suggestion.best);
	return report_fail(
		report, node->mark,
		"unknown tenant %s in gpu.share_with; name a tenant of this policy, or \"host\"",
		QUOTE(suggestion.word));
}

int schema_read_peers(struct schema *schema)
{
	struct report *report = schema->report;
	size_t total = 0;
	int r = 0;

	for (size_t i = 0; r == 0 && i < report->policy->tenant_count; i++) {
		struct policy_tenant *tenant = &report->policy->tenants[i];
		struct value_list list;

		r = value_list(report, schema->peers[i], settings[SHARE_WITH].name, &list);
		if (r < 0 || list.count == 0)
			continue;
		total += list.count;
		if (total > POLICY_PEERS_MAX)
			return report_fail(
				report, schema->peers[i]->mark,
				"more than the limit of %d gpu.share_with entries in one policy",
				POLICY_PEERS_MAX);
		tenant->gpu_peers = calloc(list.count, sizeof(*tenant->gpu_peers));
		if (!tenant->gpu_peers)
			return -ENOMEM;
		for (size_t j = 0; r == 0 && j < list.count; j++)
			r = read_peer(report, value_list_at(&list, j),
				      &tenant->gpu_peers[tenant->gpu_peer_count++]);
	}
	return r;
}
