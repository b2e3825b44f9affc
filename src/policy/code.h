/* What a policy makes of a piece of GPU code. */
#pragma once

#include "policy/policy.h"

#define CODE_HASH_PREFIX "sha256:"
#define CODE_HASH_DIGITS 64
#define CODE_RUNTIME "runtime"

/* hash is in lower-case hex. */
bool policy_code_lists_hash(const struct policy_paths *list, const char *hash);

/* path is that of the file that the code is part of, or NULL for code made or read at run time. */
bool policy_code_allows_origin(const struct policy_code *code, const char *path);

/* demangled may be empty. */
bool policy_code_denies_kernel(const struct policy_code *code, const char *name,
			       const char *demangled);
