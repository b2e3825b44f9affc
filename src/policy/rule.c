#include "policy/rule.h"

#include "abi/container.h"
#include "abi/request.h"
#include "base/cleanup.h"

#define AS_ENTRY(id, value) [id] = (value),
#define NAME_IN(names, index) ((index) < ARRAY_SIZE(names) ? (names)[index] : "unknown")

const char *rule_name(unsigned int rule)
{
	static const char *const names[] = { RULES(AS_ENTRY) };

	return NAME_IN(names, rule);
}

const char *action_name(unsigned int action)
{
	static const char *const names[] = { "allow", "audit", "deny", "kill" };

	return NAME_IN(names, action);
}

const char *verdict_name(unsigned int verdict)
{
	static const char *const names[] = { "denied", "killed", "audited", "observed" };

	return NAME_IN(names, verdict);
}

const char *memory_kind_name(unsigned int kind)
{
	static const char *const names[] = { MEMORY_KINDS(AS_ENTRY) };

	return NAME_IN(names, kind);
}

const char *stage_name(unsigned int stage)
{
	static const char *const names[] = { HOOK_STAGES(AS_ENTRY) };

	return NAME_IN(names, stage);
}

enum rule rule_of_check(enum check check)
{
	static const enum rule rules[] = { CHECKS(AS_ENTRY) };

	return rules[check];
}
