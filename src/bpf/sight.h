/* Tells the daemon what a tenant's process does with the GPU. */
#pragma once

#include "abi/sighting.h"
#include "bpf/owner.h"

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, SIGHTING_RING_SIZE);
} sightings SEC(".maps") __weak;

/* The libraries and images that the daemon has dealt with. */
MAP(known_files, BPF_MAP_TYPE_HASH, struct file_version, __u8, KNOWN_FILES_MAX, BPF_F_NO_PREALLOC);

#define PRIMARY_DEVICES 16

struct watched {
	__u64 exec_id;
	__u32 told; /* a bit for each enum sighting_kind that is sent once */
	__s32 contexts;
	__u32 primary_references[PRIMARY_DEVICES];
};

MAP(watched, BPF_MAP_TYPE_LRU_HASH, struct process_id, struct watched, WATCHED_PROCESSES_MAX, 0);

static __always_inline struct watched *watched_current(void)
{
	const struct process_id id = task_process_id((struct task_struct *)bpf_get_current_task());

	return bpf_map_lookup_elem(&watched, &id);
}

/* Each returns zero if the ring, or the tenant's share of it, is full. */
int sight_process(tenancy_t actor);
int sight_value(tenancy_t actor, enum sighting_kind kind, __u64 value, __u32 entry_point);
int sight_once(tenancy_t actor, enum sighting_kind kind, __u32 entry_point);

/* Charges the tenant, which may hold this fraction of what is free: 2 for a half. */
int sight_admits(tenancy_t actor, __u32 size, __u32 fraction);
int sight_refund(tenancy_t actor, __u32 size);
int sight_head_fill(struct sighting_head *head, tenancy_t actor, enum sighting_kind kind,
		    __u32 entry_point);

int sight_mapping_fill(struct mapping *mapping, __u64 area, __u64 address);
int sight_path_fill(struct sighting *sighting, __u64 file);

/* For a call that the guard lets through. */
int sight_channel(tenancy_t actor);

/* Any of the three records. NULL if there is no room; otherwise to be submitted. */
#define SIGHT_RESERVE(type, actor, kind, entry_point, fraction)                              \
	({                                                                                   \
		__typeof__(type) *reserved_ = NULL;                                          \
		if (sight_admits(actor, sizeof(type), fraction)) {                           \
			reserved_ = bpf_ringbuf_reserve(&sightings, sizeof(type), 0);        \
			if (reserved_)                                                       \
				sight_head_fill(&reserved_->head, actor, kind, entry_point); \
			else                                                                 \
				sight_refund(actor, sizeof(type));                           \
		}                                                                            \
		reserved_;                                                                   \
	})

static __always_inline struct sighting *sight_reserve(tenancy_t actor, enum sighting_kind kind,
						      __u32 entry_point)
{
	struct sighting *sighting =
		sight_process(actor) ? SIGHT_RESERVE(struct sighting, actor, kind, entry_point, 2)
				     : NULL;

	if (!sighting) {
		counter_raise(COUNTER_SIGHTINGS_LOST);
		return NULL;
	}
	sighting->address = sighting->value = sighting->len = sighting->cut = 0;
	sighting->mapping = (struct mapping){};
	sighting->text[0] = '\0';
	return sighting;
}
