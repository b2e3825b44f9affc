#include "policy/path.h"

#include <limits.h>
#include <string.h>

#include "policy/value.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

bool path_is_within(const char *path, const char *folder)
{
	size_t len = strlen(folder);

	if (strcmp(folder, "/") == 0)
		return path[0] == '/';
	return strncmp(path, folder, len) == 0 && (path[len] == '/' || !path[len]);
}

static bool has_control_character(const char *text)
{
	for (; *text; text++)
		if ((unsigned char)*text < 0x20 || *text == 0x7f)
			return true;
	return false;
}

/* Returns why the text is not the path that its author meant, or NULL. */
static const char *find_fault(const struct node *node, enum path_kind kind)
{
	static const char *const no_globs[] = {
		[PATH_CGROUP] =
			"is a glob, and globs are not expanded; name the parent cgroup, which covers all below it",
		[PATH_PROGRAM] =
			"is a glob, and globs are not expanded; a trailing slash allows a whole tree",
		[PATH_PRIVATE] =
			"is a glob, and globs are not expanded; a folder covers all below it",
	};
	const char *text = node->text;

	if (strpbrk(text, kind == PATH_CGROUP ? "*?[" : "*?")) /* /usr/bin/[ is a program */
		return no_globs[kind];
	if (text[0] != '/')
		return "must be an absolute path, starting with \"/\"";
	if (has_control_character(text))
		return "has a line break or another control character in it";
	if (text[strlen(text) - 1] == ' ')
		return "ends with a space";
	if (node->plain && (strstr(text, " /") || strstr(text, ",/")))
		return "looks like several paths; give each its own entry, or put it in quotes if it is one";
	return NULL;
}

/* Drops repeated and trailing slashes. Returns what is wrong with a component, or NULL. */
static const char *normalise(const char *text, char *out, size_t *ret_depth)
{
	*ret_depth = 0;
	for (text += strspn(text, "/"); *text; text += strspn(text, "/")) {
		size_t len = strcspn(text, "/");

		if (len <= 2 && strspn(text, ".") == len)
			return "has \".\" or \"..\" in it; write the path out in full";
		if (len > NAME_MAX)
			return "has a component longer than the limit of 255 bytes";
		*out++ = '/';
		out = mempcpy(out, text, len);
		text += len;
		++*ret_depth;
	}
	*out = '\0';
	return NULL;
}

int path_read(struct report *report, const struct node *node, const char *what, enum path_kind kind,
	      char **ret)
{
	const char *text = node->text, *fault;
	char path[PATH_MAX];
	size_t depth = 0, len;

	/* A real name may hold a curly quote or a no-break space. Quotes show that it is meant. */
	if (node->kind != NODE_SCALAR || node->plain || text[0] != '/') {
		int r = value_text(report, node, what, &text);

		if (r < 0)
			return r;
	}
	if (strlen(text) >= sizeof(path))
		return report_fail(report, node->mark, "%s %s is longer than the limit of %d bytes",
				   what, QUOTE(text), PATH_MAX - 1);
	fault = find_fault(node, kind);
	if (!fault)
		fault = normalise(text, path, &depth);
	if (fault)
		return report_fail(report, node->mark, "%s %s %s", what, QUOTE(text), fault);

	if (kind != PATH_PRIVATE && depth > POLICY_PATH_DEPTH_MAX)
		return report_fail(report, node->mark,
				   "%s %s has more than the limit of %d components", what,
				   QUOTE(text), POLICY_PATH_DEPTH_MAX);
	if (kind == PATH_PRIVATE && depth == 0)
		return report_fail(
			report, node->mark,
			"%s cannot be \"/\", which would leave other tenants no files at all",
			what);
	if (kind == PATH_CGROUP && path_is_within(path, CGROUP_MOUNT)) {
		const char *below = path + strlen(CGROUP_MOUNT);

		return report_fail(report, node->mark,
				   "%s is relative to the cgroup root, so leave out " CGROUP_MOUNT
				   "; did you mean %s?",
				   what, QUOTE(*below ? below : "/"));
	}

	len = strlen(path);
	if (depth == 0 || (kind == PATH_PROGRAM && text[strlen(text) - 1] == '/'))
		path[len++] = '/';
	*ret = strndup(path, len);
	return *ret ? 0 : -ENOMEM;
}
