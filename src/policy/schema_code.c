/* A tenant's "gpu.code". */
#include "policy/schema.h"

#include <ctype.h>
#include <string.h>

#include "policy/code.h"
#include "policy/path.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define PATTERN_MAX 1024

/* With or without its prefix, so that sha256sum's output can be pasted. Returns 0 for no hash. */
static int read_hash(struct report *report, const struct node *node, char **ret)
{
	bool has_prefix = strncasecmp(node->text, CODE_HASH_PREFIX, strlen(CODE_HASH_PREFIX)) == 0;
	const char *digits = node->text + (has_prefix ? strlen(CODE_HASH_PREFIX) : 0);
	size_t len = strspn(digits, HEX_DIGITS);

	if (!has_prefix && (digits[len] || len < CODE_HASH_DIGITS / 2))
		return 0;
	if (digits[len] || len != CODE_HASH_DIGITS)
		return report_fail(report, node->mark,
				   "%s is not a SHA-256, which has %d hex digits",
				   QUOTE(node->text), CODE_HASH_DIGITS);
	if (asprintf(ret, CODE_HASH_PREFIX "%s", digits) < 0)
		return -ENOMEM;
	for (char *c = *ret; *c; c++)
		*c = (char)tolower(*c);
	return 1;
}

static int read_entry(struct report *report, const struct node *node, const char *what, bool allows,
		      char **ret)
{
	const char *text;
	int r;

	if (node->kind == NODE_MAP)
		return report_fail(report, node->mark,
				   "write a hash as sha256:DIGITS, with no space after the colon");
	r = value_text(report, node, what, &text) ?: read_hash(report, node, ret);
	if (r != 0)
		return r < 0 ? r : 0;
	if (allows && *text == '/')
		return path_read(report, node, what, PATH_PROGRAM, ret);
	if (allows && strcasecmp(text, CODE_RUNTIME) != 0)
		return report_fail(
			report, node->mark,
			"%s in %s is not a SHA-256, the absolute path of a library or folder, or \"" CODE_RUNTIME
			"\"",
			QUOTE(text), what);
	if (!*text || *text == '/' || strlen(text) > PATTERN_MAX)
		return report_fail(report, node->mark,
				   "%s in %s is not a SHA-256 or a kernel's name", QUOTE(text),
				   what);
	*ret = strdup(allows ? CODE_RUNTIME : text);
	return *ret ? 0 : -ENOMEM;
}

static int read_entries(struct schema *schema, const struct node *node, bool allows,
			struct policy_paths *ret)
{
	const char *what = allows ? "gpu.code.allow" : "gpu.code.deny";
	struct value_list list;
	int r = value_list(schema->report, node, what, &list);

	if (r < 0 || !node || list.count == 0)
		return r;
	schema->code_count += list.count;
	if (schema->code_count > POLICY_CODE_MAX)
		return report_fail(schema->report, node->mark,
				   "more than the limit of %d gpu.code entries in one policy",
				   POLICY_CODE_MAX);
	ret->items = (char **)calloc(list.count, sizeof(char *));
	if (!ret->items)
		return -ENOMEM;
	for (; r == 0 && ret->count < list.count; ret->count++)
		r = read_entry(schema->report, value_list_at(&list, ret->count), what, allows,
			       &ret->items[ret->count]);
	return r;
}

int schema_read_code(struct schema *schema, const struct node *node, struct policy_code *code)
{
	const struct node *values[2] = {};
	int r = value_fields(schema->report, node, "gpu.code",
			     &(struct words){ .known = WORDS("allow", "deny") }, values);

	if (r < 0)
		return r;
	if (values[0] && values[0]->kind == NODE_NULL)
		return report_fail(
			schema->report, values[0]->mark,
			"gpu.code.allow has no value; write [] to allow no code, or remove it to allow any");
	code->has_allow_list = values[0];
	return read_entries(schema, values[0], true, &code->allow)
		       ?: read_entries(schema, values[1], false, &code->deny);
}
