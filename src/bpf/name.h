/* The tries of names that the daemon builds from the policy. */
#pragma once

#include "bpf/guard.h"

/* Follows the string at this address down from the node. Returns zero if the trie lacks it. */
int name_find(__u32 node, __u64 name, struct name_value *ret);

/* As id_hash_add() makes it. */
__u64 text_hash(__u64 text, __u32 len_max);
