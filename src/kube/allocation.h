/* The GPUs that the kubelet has given to each pod, from its device manager's checkpoint. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct event_base;

struct pod_grant {
	uint64_t gpus[4];  /* a bit per gpu.devices number */
	uint16_t caps[32]; /* minors of the nvidia-caps nodes of its MIG instances; 0 ends */
	bool unresolved;   /* an id was not understood, or caps is full */
};

struct allocations;

/* Reads the file at once. changed() is called only later. NULL if out of memory. */
struct allocations *allocations_new(struct event_base *base, const char *kubelet_root,
				    void (*changed)(void *context), void *context);

/* The same with /proc and /sys under another folder, whose name must outlive the object. */
struct allocations *allocations_new_at(struct event_base *base, const char *system_root,
				       const char *kubelet_root, void (*changed)(void *context),
				       void *context);

/* Each second: retries what is missing or unresolved. */
void allocations_tick(struct allocations *allocations);

/* Whether the file has been read. */
bool allocations_are_known(const struct allocations *allocations);

/* Once for each pod that has a GPU. */
void allocations_visit(const struct allocations *allocations,
		       void (*visit)(void *context, const char *pod_uid,
				     const struct pod_grant *grant),
		       void *context);

void allocations_free(struct allocations *allocations);
