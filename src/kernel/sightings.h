/* The maps through which the daemon watches what runs on the GPUs. */
#pragma once

#include "abi/sighting.h"
#include "kernel/kernel.h"

int kernel_sightings_fd(const struct kernel *kernel);

/* Gives the tenant back its room in the ring. */
void kernel_sighting_done(const struct kernel *kernel, const struct sighting_head *head,
			  size_t size);

/* The regular file that a descriptor gives when it is mapped. */
int kernel_file_version(const struct kernel *kernel, int fd, struct file_version *ret);

/* A known library is not sighted again, and a known image is not captured again. */
void kernel_file_set_known(const struct kernel *kernel, const struct file_version *file,
			   bool known);

/* Fills in a record's container, pod and targets, for a descriptor of a cgroup's folder. */
void kernel_describe_cgroup(const struct kernel *kernel, int cgroup, struct event_record *record);

typedef void owner_visitor(void *context, const struct owner *owner);

/* For each open GPU file that the ledger has. */
void kernel_gpu_owners_visit(const struct kernel *kernel, owner_visitor *visit, void *context);

typedef void trace_visitor(void *context, const struct trace_key *key, uint64_t count);

/* Visits each count, and removes it. */
void kernel_trace_take(const struct kernel *kernel, trace_visitor *visit, void *context);

void kernel_faults_get(const struct kernel *kernel, const struct boundary *boundary,
		       struct faults *ret);
void kernel_faults_set(const struct kernel *kernel, const struct boundary *boundary,
		       const struct faults *faults);

void kernel_kv_port_add(const struct kernel *kernel, uint64_t cgroup_id, uint16_t port);

/* As nvidia_version() gives it; 0 if nvidia_uvm is not loaded. */
uint32_t kernel_uvm_version(const struct kernel *kernel);
