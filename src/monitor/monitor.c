/* Reads the kernel's sightings, and hands each to the part that deals with it. */
#include <bpf/libbpf.h>
#include <string.h>

#include "gpu/entry_points.h"
#include "monitor/internal.h"

#define READ_BATCH 4096

const struct policy_tenant *monitor_tenant(const struct monitor *monitor,
					   const struct boundary *boundary)
{
	return kernel_tenant_of(monitor->kernel, *monitor->policy, boundary);
}

static json_t *object_under(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_object());
	return json_object_get(object, key);
}

json_t *monitor_section(struct monitor *monitor, const struct boundary *boundary, const char *key)
{
	const struct policy_tenant *tenant = monitor_tenant(monitor, boundary);

	return tenant ? object_under(object_under(monitor->tenants, tenant->name), key) : NULL;
}

static void call_observe(struct process *process, const struct sighting *sighting, enum rule rule,
			 enum event_op op)
{
	const char *function = entry_point_at(sighting->head.entry_point)->name;

	process_observe(process, rule, op, function,
			json_pack("{s{ss}}", "gpu", "function", function));
}

static void sighting_handle(struct process *process, const struct sighting *sighting)
{
	switch (sighting->head.kind) {
	case SIGHT_GPU:
		process->uses_gpu = true;
		server_find_ports(process);
		break;
	case SIGHT_CHANNEL:
		if (!libraries_are_mapped(process))
			process_accuse(process, CHECK_CODE, ACTION_KILL, OP_GPU_CHANNEL, "", NULL);
		break;
	case SIGHT_IPC:
		call_observe(process, sighting, RULE_GPU_SHARE, OP_GPU_IPC);
		break;
	case SIGHT_PEER:
		call_observe(process, sighting, RULE_GPU_DMA, OP_GPU_PEER);
		break;
	case SIGHT_CUFILE:
		call_observe(process, sighting, RULE_GPU_DMA, OP_GPU_CUFILE);
		break;
	case SIGHT_UVM:
		memory_want(process);
		break;
	case SIGHT_LIBRARY:
		libraries_see(process, sighting);
		break;
	case SIGHT_CONTEXTS:
		process->contexts = (int32_t)sighting->value;
		if (!process->has_had_context)
			call_observe(process, sighting, RULE_GPU_CODE, OP_GPU_CONTEXT);
		process->has_had_context = true;
		break;
	case SIGHT_LOAD:
	case SIGHT_LOAD_FILE:
		load_see(process, sighting);
		break;
	default:
		trace_see_handle(process, sighting);
		break;
	}
}

/* Gives up its turn after a batch, since tenants can fill the ring as fast as it is read. */
static int on_sighting(void *context, void *data, size_t size)
{
	const struct sighting_head *head = data;
	struct monitor *monitor = context;
	struct process *process = process_of_sighting(monitor, head);

	kernel_sighting_done(monitor->kernel, head, size);
	if (!process) {
		kernel_shared(monitor->kernel)->state->counters[COUNTER_SIGHTINGS_LOST]++;
	} else if (head->kind == SIGHT_PROCESS) {
		process->record = ((const struct sighting_process *)data)->record;
		process->contexts = process->has_had_context = process->has_library = false;
		json_object_clear(process->kernel_names);
		trace_follow(monitor);
	} else if (head->kind == SIGHT_BYTES) {
		load_see_bytes(process, data);
	} else {
		sighting_handle(process, data);
	}
	return ++monitor->batch < READ_BATCH ? 0 : -EAGAIN;
}

void monitor_read_ring(struct monitor *monitor)
{
	monitor->batch = 0;
	ring_buffer__consume(monitor->ring);
}

static void on_sightings(int fd __attribute__((unused)), short what __attribute__((unused)),
			 void *context)
{
	monitor_read_ring(context);
}

void monitor_read(struct monitor *monitor)
{
	struct process *process;

	monitor_read_ring(monitor);
	faults_read(monitor);
	TAILQ_FOREACH(process, &monitor->processes, list)
	memory_read(process);
}

static void tenants_prune(struct monitor *monitor)
{
	const struct policy *policy = *monitor->policy;
	json_t *kept = json_object();

	monitor->inventory_size = 0;
	for (size_t i = 0; i < policy->tenant_count; i++) {
		json_t *activity = json_object_get(monitor->tenants, policy->tenants[i].name);

		json_object_set(kept, policy->tenants[i].name, activity);
		monitor->inventory_size += json_object_size(json_object_get(activity, "images"));
	}
	json_decref(monitor->tenants);
	monitor->tenants = kept;
}

void monitor_tick(struct monitor *monitor)
{
	monitor_read(monitor);
	processes_tick(monitor);
	libraries_tick(monitor);
	trace_follow(monitor);
	parser_reap(monitor->parser);
	if (++monitor->ticks % 60 == 0)
		tenants_prune(monitor);
}

static json_t *section_copy(const json_t *activity, const char *key)
{
	return json_deep_copy(json_object_get(activity, key)) ?: json_object();
}

json_t *monitor_activity(const struct monitor *monitor, const char *tenant, bool with_images)
{
	const json_t *activity = json_object_get(monitor->tenants, tenant);
	json_t *images = json_object_get(activity, "images"), *image, *code;
	json_int_t processes = 0, contexts = 0, kernels = 0;
	json_t *list = with_images ? json_array() : NULL;
	const struct process *process;
	const char *hash;

	TAILQ_FOREACH(process, &monitor->processes, list)
	{
		const struct policy_tenant *its = monitor_tenant(monitor, &process->boundary);

		if (process->ticks_dead || !its || strcmp(its->name, tenant) != 0)
			continue;
		processes += process->uses_gpu;
		contexts += process->contexts;
	}
	json_object_foreach(images, hash, image) {
		kernels += json_integer_value(json_object_get(image, "kernel_count"));
		if (list)
			json_array_append(list, image);
	}
	code = json_pack("{sI sI so*}", "images", (json_int_t)json_object_size(images), "kernels",
			 kernels, "list", list);
	return json_pack("{sI sI so so so}", "processes", processes, "contexts", contexts, "code",
			 code, "faults", section_copy(activity, "faults"), "memory_events",
			 section_copy(activity, "memory_events"));
}

struct monitor *monitor_new(struct event_base *base, struct kernel *kernel,
			    struct policy *const *policy, struct collector *collector)
{
	struct monitor *monitor = malloc(sizeof(*monitor));

	if (!monitor)
		return NULL;
	*monitor = (struct monitor){ base,
				     kernel,
				     policy,
				     collector,
				     .parser = parser_new(base),
				     .tenants = json_object(),
				     .parsed = json_object() };
	TAILQ_INIT(&monitor->processes);
	monitor->ring = ring_buffer__new(kernel_sightings_fd(kernel), on_sighting, monitor, NULL);
	monitor->ring_event = event_new(base, kernel_sightings_fd(kernel), EV_READ | EV_PERSIST,
					on_sightings, monitor);
	if (!monitor->parser || !monitor->ring || !monitor->ring_event) {
		free(monitor);
		return NULL;
	}
	event_add(monitor->ring_event, NULL);
	processes_adopt(monitor);
	libraries_start(monitor);
	faults_start(monitor);
	return monitor;
}

void monitor_free(struct monitor *monitor)
{
	if (!monitor)
		return;
	parser_free(monitor->parser);
	trace_free(monitor);
	faults_free(monitor);
	libraries_free(monitor);
	processes_free(monitor);
	event_free(monitor->ring_event);
	ring_buffer__free(monitor->ring);
	json_decref(monitor->tenants);
	json_decref(monitor->parsed);
	free(monitor);
}
