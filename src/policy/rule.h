/* Names for the rules and their outcomes. */
#pragma once

#include "abi/rules.h"

/* Each returns "unknown" for a number out of range, such as one written by a later release. */
const char *rule_name(unsigned int rule);
const char *action_name(unsigned int action);
const char *memory_kind_name(unsigned int kind);
const char *stage_name(unsigned int stage);
const char *verdict_name(unsigned int verdict);

enum rule rule_of_check(enum check check);
