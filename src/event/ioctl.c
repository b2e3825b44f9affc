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

/* Only NVIDIA_MAJOR is fixed. The driver behind another major shows in its kind of command. */
static const char *node_name(const struct ioctl *ioctl, uint32_t major, uint32_t minor)
{
	if (major == NVIDIA_MAJOR && minor == NVIDIA_MINOR_CONTROL)
		return "nvidiactl";
	if (major == NVIDIA_MAJOR && minor == NVIDIA_MINOR_MODESET)
		return "nvidia-modeset";
	if (ioctl->decoded && ioctl->kind == GPU_KIND_UVM)
		return minor == MINOR_UVM_TOOLS ? "nvidia-uvm-tools" : "nvidia-uvm";
	return NULL;
}

static void name_device(struct ioctl *ioctl, uint32_t major, uint32_t minor)
{
	const char *name = node_name(ioctl, major, minor);

	if (major == NVIDIA_MAJOR && minor < GPU_MINORS) {
		ioctl->index = (int)minor;
		snprintf(ioctl->device, sizeof(ioctl->device), "nvidia%u", minor);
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
	uint32_t major = record->arg[0], minor = record->arg[1];

	*ret = (struct ioctl){ .index = -1, .request = record->arg[2] };

	if (parts & PART_COMMAND)
		name_command(ret, record->arg[3] >> 32, (uint32_t)record->arg[3]);
	else if ((parts & PART_REQUEST) && major == NVIDIA_MAJOR && minor != NVIDIA_MINOR_MODESET)
		name_command(ret, GPU_KIND_ESCAPE, ESCAPE_OF(ret->request));

	name_device(ret, major, minor);
}
