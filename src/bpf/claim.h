/* Whose file is this? Claims are on inodes, and cover everything below a folder. */
#pragma once

#include "bpf/tenant.h"

#define QUICK_DEPTH 16

static __always_inline bool filter_has(const __u8 *filter, __u32 bit)
{
	return filter[bit / 8] & 1 << bit % 8;
}

static __always_inline bool claims_exist_on(tenancy_t actor, __u32 dev)
{
	return filter_has(banks[tenancy_bank(actor)].device_filter, device_filter_bit(dev));
}

/*
 * The hot path of open: direct loads, and no hash look-up until the filter has a hit. True if the
 * file is certainly unclaimed or the actor's own; false leaves it to claim_refuses().
 */
static __always_inline bool claim_plainly_allows(tenancy_t actor, struct dentry *dentry, __u32 dev)
{
	const __u8 *filter = banks[tenancy_bank(actor)].inode_filter;
	struct claim_key key = { .file.dev = dev, .bank = tenancy_bank(actor) };
	const struct claim *claim;

	for (int depth = 0; !filter_has(filter, inode_filter_bit(dev, dentry->d_inode->i_ino));
	     depth++) {
		struct dentry *parent = dentry->d_parent;

		if (parent == dentry)
			return !(dentry->d_flags & DCACHE_DISCONNECTED);
		if (depth == QUICK_DEPTH)
			return false;
		dentry = parent;
	}

	key.file.ino = dentry->d_inode->i_ino;
	key.file.generation = dentry->d_inode->i_generation;
	claim = bpf_map_lookup_elem(&claims, &key);
	return claim && claim->owner == tenancy_slot(actor) && !claim->read_only;
}

/* Each judges an operation and reports it. mount may be 0. Nonzero means refuse. */
int claim_refuses(tenancy_t actor, __u64 dentry, __u64 mount, enum event_op op);
int claim_refuses_disk(tenancy_t actor, __u64 file);
