/* What a policy says of containers: "match.container", the default tenant, "hooks" and "runtimes".
 */
#include "policy/schema.h"

#include <string.h>

#include "abi/container.h"
#include "policy/path.h"
#include "policy/rule.h"

#define DEFAULT_NAME "containers"
#define DEFAULT_OTHER_NAME "other-containers"

/* Allocates the list, to be filled by the caller. */
static int list_open(struct report *report, const struct node *node, const char *what,
		     struct value_list *list, struct policy_paths *ret)
{
	int r = value_list(report, node, what, list);

	if (r < 0 || list->count == 0)
		return r;
	if (list->count > POLICY_LIST_MAX)
		return report_fail(report, node->mark, "more than the limit of %d entries in %s",
				   POLICY_LIST_MAX, what);
	ret->items = (char **)calloc(list->count, sizeof(char *));
	return ret->items ? 0 : -ENOMEM;
}

static int read_host_paths(struct report *report, const struct node *node, const char *what,
			   struct policy_paths *ret)
{
	struct value_list list;
	int r = list_open(report, node, what, &list, ret);

	for (; r == 0 && ret->count < list.count; ret->count++)
		r = path_read(report, value_list_at(&list, ret->count), what, PATH_PRIVATE,
			      &ret->items[ret->count]);
	return r;
}

int schema_read_containers(struct schema *schema, const struct node *node,
			   struct policy_tenant *tenant)
{
	struct report *report = schema->report;
	struct value_list list;
	int r = list_open(report, node, "match.container", &list, &tenant->containers);

	if (r == 0 && list.count == 0)
		return report_fail(report, node->mark,
				   "match.container is empty; give a name, an id or \"*\"");
	schema->container_count += r == 0 ? list.count : 0;
	if (schema->container_count > POLICY_CONTAINERS_MAX)
		return report_fail(
			report, node->mark,
			"more than the limit of %d match.container entries in one policy",
			POLICY_CONTAINERS_MAX);

	for (size_t i = 0; r == 0 && i < list.count; i++) {
		const struct node *item = value_list_at(&list, i);
		const char *text;

		r = value_text(report, item, "an entry of match.container", &text);
		if (r < 0)
			return r;
		text += *text == '/'; /* as `docker inspect` shows a name */
		if (!*text || strlen(text) >= CONTAINER_ID_SIZE || strpbrk(text, "/ "))
			return report_fail(
				report, item->mark,
				"%s in match.container is not a container's name or id, or a pattern with \"*\"",
				QUOTE(item->text));
		tenant->containers.items[tenant->containers.count] = strdup(text);
		if (!tenant->containers.items[tenant->containers.count++])
			return -ENOMEM;
		tenant->is_default |= strcmp(text, "*") == 0;
	}

	tenant->per_container = tenant->is_default;
	tenant->shadowed = schema->default_name;
	if (r == 0 && tenant->shadowed)
		return report_warn(
			report, node->mark,
			"tenant \"%s\" is shadowed and never matches: \"%s\" comes first and covers every container",
			tenant->name, schema->default_name);
	if (tenant->is_default)
		schema->default_name = tenant->name;
	return r;
}

/* It lies just past the policy's tenants until policy_add_default(). */
void schema_prepare_default(struct schema *schema)
{
	struct policy *policy = schema->report->policy;
	struct policy_tenant *tenant = &policy->tenants[policy->tenant_count];

	if (schema->default_name)
		return;
	snprintf(tenant->name, sizeof(tenant->name), "%s",
		 index_find(&schema->names, DEFAULT_NAME) ? DEFAULT_OTHER_NAME : DEFAULT_NAME);
	tenant->is_default = tenant->per_container = true;
	profile_apply(tenant, PROFILE_INFERENCE);
	profile_resolve(tenant, &schema->top.scope, &(struct scope){}, false);
	policy->default_is_pending = true;
}

int schema_read_hooks(struct schema *schema, const struct node *hooks, const struct node *runtimes)
{
	enum {
		MODE,
		WRITABLE,
		KEYS
	};
	const struct words keys = { .known = WORDS("mode", "writable") };
	const struct words modes = { .known = WORDS("enforce", "audit", "off") };
	struct report *report = schema->report;
	const struct node *values[KEYS] = {};
	struct scope own = {};
	int r = value_fields(report, hooks, "hooks", &keys, values);

	if (r == 0 && values[MODE]) {
		r = value_word(report, values[MODE], "hooks.mode", &modes);
		own.plain.mode = MODE_ENFORCE + r;
	}
	if (r < 0)
		return r;
	profile_resolve_hooks(report->policy, &schema->top.scope, &own);
	return read_host_paths(report, values[WRITABLE], "hooks.writable",
			       &report->policy->hook_writable)
		       ?: read_host_paths(report, runtimes, "runtimes", &report->policy->runtimes);
}

int schema_refuse_hook_rules(struct report *report, const struct scope_source *own)
{
	for (enum check check = CHECK_HOOK_CODE; check <= CHECK_HOOK_MOUNT; check++)
		if (own->rules[rule_of_check(check)])
			return report_fail(
				report, own->rules[rule_of_check(check)]->mark,
				"%s applies to every container of the host; set it in the top level's \"rules\"",
				rule_name(rule_of_check(check)));
	return 0;
}
