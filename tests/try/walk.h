/* The two counts that the walk compares. Its tenants are walk0, walk1 and so on. */
#pragma once

#include <stdint.h>

#define WALK_TENANTS 3

void walk_join(unsigned int tenant);

/* Fails, and prints both, if they differ or if a tenant has more than the limit on a GPU.
 * With a limit of 0, it may have no rows left in the ledger either. */
int walk_compare(uint64_t limit);
