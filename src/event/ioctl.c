#include "event/ioctl.h"

#include <stdio.h>
#include <string.h>

#include "event/operation.h"

#define MINOR_UVM_TOOLS 1

/* The driver ignores the other bits of a request when it chooses the escape. */
#define ESCAPE_OF(request) ((request) & 0xff)

static void copy(char *out, size_t size, const char *text)
{
	memccpy(out, text, '\0', size - 1);
	out[size - 1] = '\0';
}

/* The driver behind a dynamic major shows in its kind of command. */
static const char *node_name(uint32_t kind, uint32_t major, uint32_t minor)
{
	if (major == NVIDIA_MAJOR)
		return minor == NVIDIA_MINOR_CONTROL   ? "nvidiactl"
		       : minor == NVIDIA_MINOR_MODESET ? "nvidia-modeset"
						       : NULL;
	if (major == 0)
		return "dma-buf";
	switch (kind) {
	case GPU_KIND_UVM:
		return minor == MINOR_UVM_TOOLS ? "nvidia-uvm-tools" : "nvidia-uvm";
	case GPU_KIND_NVFS:
		return "nvidia-fs";
	case GPU_KIND_GDRCOPY:
		return "gdrdrv";
	case GPU_KIND_KFD:
		return "kfd";
	default:
		return NULL;
	}
}

static void name_device(struct ioctl *ioctl, uint32_t major, uint32_t minor)
{
	const char *name = node_name(ioctl->kind, major, minor);

	if (major == NVIDIA_MAJOR && minor < GPU_MINORS) {
		ioctl->index = (int)minor;
		snprintf(ioctl->device, sizeof(ioctl->device), "nvidia%u", minor);
	} else if (major == DRM_MAJOR) {
		ioctl->index = minor >= DRM_MINOR_RENDER && minor < DRM_MINOR_RENDER + AMD_GPUS_MAX
				       ? (int)minor - DRM_MINOR_RENDER
				       : -1;
		snprintf(ioctl->device, sizeof(ioctl->device), "%s%u",
			 minor >= DRM_MINOR_RENDER ? "renderD" : "card", minor);
	} else if (name) {
		copy(ioctl->device, sizeof(ioctl->device), name);
	} else {
		snprintf(ioctl->device, sizeof(ioctl->device), "%u:%u", major, minor);
	}
}

static void name_command(struct ioctl *ioctl, uint32_t kind, uint32_t number)
{
	const struct gpu_command *entry =
		kind < GPU_KIND_COUNT ? gpu_command_find(kind, number) : NULL;

	ioctl->decoded = true;
	ioctl->kind = kind;
	ioctl->number = number;

	ioctl->groups = entry ? entry->groups : gpu_unlisted_groups(kind, number);

	if (entry)
		copy(ioctl->command, sizeof(ioctl->command), entry->name);
	else
		snprintf(ioctl->command, sizeof(ioctl->command), "%s 0x%x", gpu_kind_name(kind),
			 number);

	if (kind == GPU_KIND_CLASS || kind == GPU_KIND_MEMORY || kind == GPU_KIND_CONTROL ||
	    kind == GPU_KIND_HEAP)
		ioctl->carrier = gpu_command_find(GPU_KIND_ESCAPE, ESCAPE_OF(ioctl->request));
}

void ioctl_decode(const struct event_record *record, unsigned int parts, struct ioctl *ret)
{
	uint32_t major = record->arg[0] >> 32, minor = record->arg[0];

	*ret = (struct ioctl){ .index = -1, .request = record->arg[2] };

	if (parts & PART_COMMAND)
		name_command(ret, record->arg[3] >> 32, (uint32_t)record->arg[3]);
	else if (parts & PART_KIND)
		ret->kind = record->arg[3] >> 32;
	name_device(ret, major, minor);
}
