/* What the policy tests have in common. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "policy/policy.h"

#define cleanup_policy CLEANUP(policy_freep)

/* A policy whose one tenant is open for more keys. The first of them lands at 5:5. */
#define TENANT_UNDER(top) "version: 1\n" top "tenants:\n  - name: a\n    match: {cgroup: /a}\n    "
#define TENANT TENANT_UNDER("")
#define ENFORCED TENANT_UNDER("mode: enforce\n")

static inline struct policy *must_parse_bytes(const char *text, size_t len)
{
	struct policy *policy = NULL;
	struct error error;

	if (policy_parse("p", text, len, &policy, &error) < 0) {
		fail_msg("%s\nin:\n%.600s", error.text, text);
		abort(); /* cmocka does not declare that it never returns */
	}
	return policy;
}

static inline struct policy *must_parse(const char *text)
{
	return must_parse_bytes(text, strlen(text));
}

/* place is "LINE:COLUMN", or NULL for any. */
static inline void assert_message(const char *message, const char *place, const char *words)
{
	char prefix[32];

	snprintf(prefix, sizeof(prefix), "p:%s%s", place ? place : "", place ? ": " : "");
	if (strncmp(message, prefix, strlen(prefix)) != 0 || !strstr(message, words))
		fail_msg("expected %s...%s...\ngot %s", prefix, words, message);
}

static inline void assert_refused_bytes(const char *text, size_t len, const char *place,
					const char *words)
{
	cleanup_policy struct policy *policy = NULL;
	struct error error = { "a valid policy" };
	int r = policy_parse("p", text, len, &policy, &error);

	assert_message(error.text, place, words);
	assert_int_equal(r, -EINVAL);
	assert_null(policy);
}

static inline void assert_refused(const char *text, const char *place, const char *words)
{
	assert_refused_bytes(text, strlen(text), place, words);
}

static inline void assert_paths_equal(const struct policy_paths *a, const struct policy_paths *b)
{
	assert_int_equal(a->count, b->count);
	for (size_t i = 0; i < a->count; i++)
		assert_string_equal(a->items[i], b->items[i]);
}

/* Warnings are left out, since they hold positions. */
static inline void assert_policies_equal(const struct policy *left, const struct policy *right)
{
	assert_int_equal(left->enforce, right->enforce);
	assert_int_equal(left->tenant_count, right->tenant_count);
	for (size_t i = 0; i < left->tenant_count; i++) {
		const struct policy_tenant *a = &left->tenants[i], *b = &right->tenants[i];

		assert_string_equal(a->name, b->name);
		assert_string_equal(a->cgroup, b->cgroup);
		assert_int_equal(a->shadowed, b->shadowed);
		assert_int_equal(a->profile, b->profile);
		assert_int_equal(a->enforce, b->enforce);
		assert_memory_equal(a->actions, b->actions, sizeof(a->actions));
		assert_paths_equal(&a->exec_allow, &b->exec_allow);
		assert_paths_equal(&a->private_paths, &b->private_paths);
		assert_memory_equal(a->gpu_devices, b->gpu_devices, sizeof(a->gpu_devices));
		assert_int_equal(a->gpu_devices_limited, b->gpu_devices_limited);
		assert_int_equal(a->gpu_groups, b->gpu_groups);
		assert_int_equal(a->gpu_limits[MEMORY_DEVICE], b->gpu_limits[MEMORY_DEVICE]);
		assert_int_equal(a->gpu_command_count, b->gpu_command_count);
		assert_memory_equal(a->gpu_commands, b->gpu_commands,
				    a->gpu_command_count * sizeof(*a->gpu_commands));
	}
}

/* Text that a test builds up. */
struct buffer {
	char *text;
	size_t len;
	FILE *stream;
};

static inline void buffer_clear(struct buffer *buffer)
{
	if (buffer->stream)
		fclose(buffer->stream);
	free(buffer->text);
	*buffer = (struct buffer){};
}

#define cleanup_buffer CLEANUP(buffer_clear)

__attribute__((format(printf, 2, 3))) static inline void add(struct buffer *buffer,
							     const char *format, ...)
{
	va_list args;

	if (!buffer->stream)
		buffer->stream = open_memstream(&buffer->text, &buffer->len);
	if (!buffer->stream)
		abort();
	va_start(args, format);
	vfprintf(buffer->stream, format, args);
	va_end(args);
	fflush(buffer->stream);
}
