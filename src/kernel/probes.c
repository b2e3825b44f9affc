/*
 * Places the kprobes in one GPU driver. Call sites are found in the loaded code and not in the
 * module's file, which may be compressed, inside a container, or already that of the next version.
 */
#include <string.h>

#include "kernel/internal.h"
#include "kernel/symbols.h"

struct placing {
	struct kernel *kernel;
	struct driver *driver;
	struct symbols symbols;
	struct error *error;
};

static int probe_place(struct placing *placing, const struct bpf_program *program,
		       const char *function, size_t offset, __u64 argument)
{
	LIBBPF_OPTS(bpf_kprobe_opts, options, .offset = offset, .bpf_cookie = argument);
	struct driver *driver = placing->driver;
	struct bpf_link *link;

	if (driver->link_count == ARRAY_SIZE(driver->links))
		return error_set(placing->error, -E2BIG, "the driver has too many call sites");
	link = bpf_program__attach_kprobe_opts(program, function, &options);
	if (!link)
		return error_set(placing->error, -errno, "no kprobe can be placed at %s+%zu: %m",
				 function, offset);
	driver->links[driver->link_count++] = link;
	return 0;
}

/* The offset of the next call to the target, or the size. */
static size_t call_find(const struct placing *placing, struct call_search search)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &search, .ctx_size_in = sizeof(search));
	int fd = bpf_program__fd(placing->kernel->bpf->progs.identify_call);

	return bpf_prog_test_run_opts(fd, &run) < 0 ? search.size : run.retval;
}

/* Returns how many calls it has found. */
static int function_bracket(struct placing *placing, const struct symbol *caller, uint64_t target,
			    __u64 argument)
{
	const struct guard_bpf *bpf = placing->kernel->bpf;
	size_t size = caller[1].address - caller->address;
	char name[256];
	int found = 0;

	snprintf(name, sizeof(name), "%s:%s", placing->driver->module, caller->name);
	for (size_t offset = 0; offset < size; offset += X86_CALL_SIZE, found++) {
		int r;

		offset += call_find(placing, (struct call_search){ caller->address + offset,
								   size - offset, target });
		if (offset >= size)
			break;
		r = probe_place(placing, bpf->progs.probe_leave, name, offset + X86_CALL_SIZE, 0)
			    ?: probe_place(placing, bpf->progs.probe_enter, name, offset, argument);
		if (r < 0)
			return r;
	}
	return found;
}

/* The compiler splits and inlines the callers, so they are known by how their names begin. */
static int calls_bracket(struct placing *placing, const char *callee, __u64 argument)
{
	static const char *const callers[] = { "nvidia_ioctl", "uvm_ioctl", "uvm_unlocked_ioctl",
					       "uvm_mmap" };
	const struct symbol *target = symbols_find(&placing->symbols, callee);
	int found = 0;

	for (size_t i = 0; target && i + 1 < placing->symbols.count; i++) {
		const struct symbol *symbol = &placing->symbols.items[i];

		for (size_t j = 0; j < ARRAY_SIZE(callers); j++) {
			int r = strncmp(symbol->name, callers[j], strlen(callers[j])) == 0
					? function_bracket(placing, symbol, target->address,
							   argument)
					: 0;

			if (r < 0)
				return r;
			found += r;
		}
	}
	return found ? 0 : error_set(placing->error, -ENOENT, "no call to %s was found", callee);
}

static int module_read(struct placing *placing)
{
#ifdef __x86_64__
	int r = symbols_load(&placing->symbols, placing->driver->module);

	if (r == -EPERM)
		return error_set(placing->error, r,
				 "kernel.kptr_restrict hides the driver's addresses");
	return r < 0 ? error_set(placing->error, r, "cannot read /proc/kallsyms: %m") : 0;
#else
	return error_set(placing->error, -EOPNOTSUPP, "call sites are found only on x86-64");
#endif
}

static int nvidia_place(struct placing *placing)
{
	return module_read(placing)
	       ?: probe_place(placing, placing->kernel->bpf->progs.probe_answer,
			      "nvidia:os_memcpy_to_user", 0, 0)
	       ?: calls_bracket(placing, "rm_ioctl", PROBE_RM_ARGUMENT)
	       ?: calls_bracket(placing, "nv_dma_buf_export", 1);
}

/* What gives memory back comes first, so that nothing is charged that would not be refunded. */
static int uvm_place(struct placing *placing)
{
	static const char *const handlers[] = {
		"uvm_api_free",
		"uvm_api_unmap_external",
		"uvm_api_create_external_range",
		"uvm_api_map_external_allocation",
		"uvm_api_register_gpu",
		"uvm_api_register_gpu_va_space",
		"uvm_api_register_channel",
		"uvm_va_range_create_mmap",
	};
	const char *since_570 = "uvm_api_alloc_device_p2p";
	int r = module_read(placing)
			?: probe_place(placing, placing->kernel->bpf->progs.probe_unmap_managed,
				       "nvidia_uvm:uvm_vm_close_managed_entry", 0, 0);

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(handlers); i++)
		r = calls_bracket(placing, handlers[i], 0);
	return r == 0 && symbols_find(&placing->symbols, since_570)
		       ? calls_bracket(placing, since_570, 0)
		       : r;
}

static int amd_place(struct placing *placing)
{
	const struct guard_bpf *bpf = placing->kernel->bpf;

	return probe_place(placing, bpf->progs.probe_buffer_free, "amdgpu_bo_release_notify", 0, 0)
	       ?: probe_place(placing, bpf->progs.probe_buffer_new, "ttm_bo_init_reserved", 0, 0)
	       ?: probe_place(placing, bpf->progs.probe_enter, "kfd_ioctl_alloc_memory_of_gpu", 0, 2)
	       ?: probe_place(placing, bpf->progs.probe_enter, "kfd_ioctl_acquire_vm", 0, 2)
	       ?: probe_place(placing, bpf->progs.probe_enter, "amdgpu_gem_create_ioctl", 0, 1)
	       ?: probe_place(placing, bpf->progs.probe_enter, "amdgpu_gem_userptr_ioctl", 0, 1);
}

int probes_place(struct kernel *kernel, enum driver_id id, struct error *error)
{
	static int (*const place[DRIVER_COUNT])(struct placing *) = {
		[DRIVER_NVIDIA] = nvidia_place,
		[DRIVER_UVM] = uvm_place,
		[DRIVER_AMD] = amd_place,
	};
	struct placing placing = { .kernel = kernel,
				   .driver = &kernel->drivers[id],
				   .error = error };
	int r = place[id](&placing);

	symbols_clear(&placing.symbols);
	return r;
}
