// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* /proc/driver/nvidia: what the real driver shows there, and the simulator's counters. */
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

#include "sim.h"

#define PROC_ROOT "driver/nvidia"

struct sim_stats sim_stats;

static struct {
	atomic64_t opens[UVM_MINORS], mmaps;
	atomic64_t commands[UVM_LAST_COMMAND + 1], initialize, deinitialize, other;
} uvm;

void sim_count_uvm_open(unsigned int minor)
{
	atomic64_inc(&uvm.opens[minor]);
}
EXPORT_SYMBOL(sim_count_uvm_open);

void sim_count_uvm_mmap(void)
{
	atomic64_inc(&uvm.mmaps);
}
EXPORT_SYMBOL(sim_count_uvm_mmap);

void sim_count_uvm_command(unsigned int command)
{
	if (command <= UVM_LAST_COMMAND)
		atomic64_inc(&uvm.commands[command]);
	else if (command == UVM_INITIALIZE)
		atomic64_inc(&uvm.initialize);
	else if (command == UVM_DEINITIALIZE)
		atomic64_inc(&uvm.deinitialize);
	else
		atomic64_inc(&uvm.other);
}
EXPORT_SYMBOL(sim_count_uvm_command);

#define SHOW(out, counter, key, ...) \
	seq_printf(out, key " %lld\n", ##__VA_ARGS__, atomic64_read(&(counter)))

/* Every key is always there, so that a test never has to tell a missing one from zero. */
static int show_counters(struct seq_file *out, void *unused)
{
	SHOW(out, sim_stats.clients, "clients");
	SHOW(out, sim_stats.objects, "objects");
	seq_printf(out, "last.class 0x%04x\n", READ_ONCE(sim_stats.last_class));
	seq_printf(out, "last.control 0x%08x\n", READ_ONCE(sim_stats.last_control));
	for (unsigned int i = 0; i < SIM_GPUS; i++) {
		SHOW(out, sim_gpus[i].used, "gpu.%u.bytes", i);
		SHOW(out, sim_stats.opens[i], "open.%u", i);
	}
	SHOW(out, sim_stats.opens[NV_MINOR_CTL], "open.%u", NV_MINOR_CTL);
	SHOW(out, sim_stats.mmaps, "mmap");
	for (unsigned int i = 0; i < ARRAY_SIZE(sim_stats.escapes); i++)
		SHOW(out, sim_stats.escapes[i], "escape.0x%02x", i);
	SHOW(out, sim_stats.other_escapes, "escape.other");

	for (unsigned int i = 0; i < UVM_MINORS; i++)
		SHOW(out, uvm.opens[i], "uvm.open.%u", i);
	SHOW(out, uvm.mmaps, "uvm.mmap");
	SHOW(out, uvm.initialize, "uvm.initialize");
	SHOW(out, uvm.deinitialize, "uvm.deinitialize");
	for (unsigned int i = 0; i <= UVM_LAST_COMMAND; i++)
		SHOW(out, uvm.commands[i], "uvm.%u", i);
	SHOW(out, uvm.other, "uvm.other");
	return 0;
}

static int show_version(struct seq_file *out, void *unused)
{
	seq_puts(out, "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  " NV_VERSION
		      "  Release Build  (sim@lab)  Thu Jan  1 00:00:00 UTC 1970\n"
		      "GCC version:  gcc version " __VERSION__ "\n");
	return 0;
}

static int show_gpu(struct seq_file *out, void *unused)
{
	const struct sim_gpu *gpu = out->private;

	seq_printf(out, "Model: \t\t %s\n", SIM_GPU_NAME);
	seq_printf(out, "GPU UUID: \t GPU-00000000-0000-4000-8000-%012x\n", gpu->minor);
	seq_puts(out, "Bus Type: \t PCIe\n");
	seq_printf(out, "Bus Location: \t 0000:%02x:00.0\n", gpu->bus);
	seq_printf(out, "Device Minor: \t %u\n", gpu->minor);
	seq_puts(out, "GPU Excluded:\t No\n");
	return 0;
}

static bool create_entries(struct proc_dir_entry *root)
{
	struct proc_dir_entry *gpus = proc_mkdir("gpus", root), *folder;
	char name[sizeof("0000:00:00.0")];

	if (!gpus)
		return false;
	for (size_t i = 0; i < SIM_GPUS; i++) {
		snprintf(name, sizeof(name), "0000:%02x:00.0", sim_gpus[i].bus);
		folder = proc_mkdir(name, gpus);
		if (!folder ||
		    !proc_create_single_data("information", 0444, folder, show_gpu, &sim_gpus[i]))
			return false;
	}
	return proc_create_single("version", 0444, root, show_version) &&
	       proc_create_single("sim_usage", 0444, root, sim_usage_show) &&
	       proc_create_single("sim", 0444, root, show_counters);
}

int sim_proc_create(void)
{
	struct proc_dir_entry *root = proc_mkdir(PROC_ROOT, NULL);

	if (root && create_entries(root))
		return 0;
	proc_remove(root);
	return -ENOMEM;
}

void sim_proc_remove(void)
{
	remove_proc_subtree(PROC_ROOT, NULL);
}
