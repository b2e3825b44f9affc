// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The GPUs, and the escapes that the real driver answers before its resource manager. */
#include <linux/module.h>

#include "sim.h"

#define PCI_VENDOR_NVIDIA 0x10de
#define PCI_DEVICE_H100 0x2330

struct sim_gpu sim_gpus[SIM_GPUS] = {
	{ .minor = 0, .id = 0x100, .bus = 1 },
	{ .minor = 1, .id = 0x200, .bus = 2 },
};

static u64 memblock_size;

/* On real hosts the two orders often differ. */
static bool reverse_instances;
module_param(reverse_instances, bool, 0644);

/* Logs the text as the driver does an Xid, with the kernel's facility. */
static int log_set(const char *text, const struct kernel_param *unused)
{
	pr_info("NVRM: %s", text);
	return 0;
}
module_param_call(log, log_set, NULL, NULL, 0200);

unsigned int sim_instance(unsigned int minor)
{
	return reverse_instances ? SIM_GPUS - 1 - minor : minor;
}

struct sim_gpu *sim_gpu_by_id(u32 id)
{
	for (size_t i = 0; i < SIM_GPUS; i++)
		if (sim_gpus[i].id == id)
			return &sim_gpus[i];
	return NULL;
}

static int card_info(struct nv_card_info *cards, size_t count)
{
	memset(cards, 0, count * sizeof(*cards));
	if (count < SIM_GPUS)
		return -EINVAL;
	for (size_t i = 0; i < SIM_GPUS; i++) {
		cards[i].valid = true;
		cards[i].bus = sim_gpus[i].bus;
		cards[i].vendor = PCI_VENDOR_NVIDIA;
		cards[i].device = PCI_DEVICE_H100;
		cards[i].gpu_id = sim_gpus[i].id;
		cards[i].registers_size = SZ_16M;
		cards[i].memory_size = SIM_GPU_BYTES;
		cards[i].minor = sim_gpus[i].minor;
	}
	return 0;
}

static int attach_gpus(struct sim_file *file, const u32 *ids, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (ids[i] && !sim_gpu_by_id(ids[i]))
			return -EINVAL;
	guard(mutex)(&rm_lock);
	if (!count || file->gpus_attached)
		return -EINVAL;
	file->gpus_attached = true;
	return 0;
}

static int check_version(struct nv_version *version)
{
	/* A relaxed check ends with the first dot. */
	size_t compared = version->mode == NV_VERSION_RELAXED ? strcspn(NV_VERSION, ".") + 1
							      : sizeof(NV_VERSION);

	version->recognised = true;
	if (version->mode != NV_VERSION_QUERY && !memcmp(version->text, NV_VERSION, compared))
		return 0;
	strscpy(version->text, NV_VERSION, sizeof(version->text));
	return version->mode == NV_VERSION_QUERY ? 0 : -EINVAL;
}

static int set_memblock_size(const u64 *size)
{
	u64 old = cmpxchg64(&memblock_size, 0, *size);

	return old && old != *size ? -EBUSY : 0;
}

static int numa_info(struct nv_numa_info *info)
{
	memset(info, 0, sizeof(*info));
	info->node = NUMA_NO_NODE;
	info->memblock_size = READ_ONCE(memblock_size);
	return 0;
}

int sim_card_ioctl(struct sim_file *file, u32 escape, void *data, u32 size)
{
	bool on_gpu = file->gpu;

	switch (escape) {
	case NV_ESC_CARD_INFO:
		return on_gpu ? -EINVAL : card_info(data, size / sizeof(struct nv_card_info));
	case NV_ESC_ATTACH_GPUS_TO_FD:
		if (on_gpu || size % sizeof(u32))
			return -EINVAL;
		return attach_gpus(file, data, size / sizeof(u32));
	case NV_ESC_CHECK_VERSION_STR:
		return on_gpu || size != sizeof(struct nv_version) ? -EINVAL : check_version(data);
	case NV_ESC_SYS_PARAMS:
		return on_gpu || size != sizeof(u64) ? -EINVAL : set_memblock_size(data);
	case NV_ESC_NUMA_INFO:
		return !on_gpu || size != sizeof(struct nv_numa_info) ? -EINVAL : numa_info(data);
	case NV_ESC_SET_NUMA_STATUS:
		if (!capable(CAP_SYS_ADMIN))
			return -EACCES;
		return !on_gpu || size != sizeof(s32) ? -EINVAL : 0;
	case NV_ESC_QUERY_DEVICE_INTR:
		if (!on_gpu || size < 2 * sizeof(u32))
			return -EINVAL;
		memset(data, 0, 2 * sizeof(u32));
		return 0;
	default:
		return -ENOIOCTLCMD;
	}
}
