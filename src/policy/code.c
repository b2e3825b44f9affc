#include "policy/code.h"

#include <fnmatch.h>
#include <string.h>

static const char *entry_hash(const char *entry)
{
	size_t len = strlen(CODE_HASH_PREFIX);

	return strncmp(entry, CODE_HASH_PREFIX, len) == 0 ? entry + len : NULL;
}

bool policy_code_lists_hash(const struct policy_paths *list, const char *hash)
{
	for (size_t i = 0; i < list->count; i++) {
		const char *listed = entry_hash(list->items[i]);

		if (listed && strcmp(listed, hash) == 0)
			return true;
	}
	return false;
}

/* A library is loaded by a link such as libcublas.so.13, and is libcublas.so.13.0.2 itself. */
static bool path_matches(const char *entry, const char *path)
{
	size_t len = strlen(entry);

	if (strncmp(entry, path, len) != 0)
		return false;
	return entry[len - 1] == '/' || !path[len] ||
	       (path[len] == '.' && !path[len + strspn(path + len, ".0123456789")]);
}

bool policy_code_allows_origin(const struct policy_code *code, const char *path)
{
	for (size_t i = 0; i < code->allow.count; i++) {
		const char *entry = code->allow.items[i];

		if (path ? *entry == '/' && path_matches(entry, path)
			 : strcmp(entry, CODE_RUNTIME) == 0)
			return true;
	}
	return !code->has_allow_list;
}

bool policy_code_denies_kernel(const struct policy_code *code, const char *name,
			       const char *demangled)
{
	char plain[1024];

	/* "void f<int>(float*)" is also known as "f". */
	demangled += strncmp(demangled, "void ", 5) == 0 ? 5 : 0;
	snprintf(plain, sizeof(plain), "%.*s", (int)strcspn(demangled, "<("), demangled);

	for (size_t i = 0; i < code->deny.count; i++) {
		const char *pattern = code->deny.items[i];

		if (!entry_hash(pattern) && (fnmatch(pattern, name, 0) == 0 ||
					     (*demangled && (fnmatch(pattern, demangled, 0) == 0 ||
							     fnmatch(pattern, plain, 0) == 0))))
			return true;
	}
	return false;
}
