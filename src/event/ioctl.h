/* The GPU device and driver command of a record, by name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "abi/event.h"
#include "gpu/commands.h"

struct ioctl {
	char device[32]; /* MAJOR:MINOR if it has no known name */
	int index;       /* as in gpu.devices, or -1 */
	uint32_t request;

	bool decoded; /* the command is known at least by number, and the rest is set */
	uint32_t kind;
	uint32_t number;
	char command[128];
	uint32_t groups;                   /* any of which allows the command */
	const struct gpu_command *carrier; /* the escape that it is inside, or NULL */
};

/* parts is the operation's: see enum operation_part. */
void ioctl_decode(const struct event_record *record, unsigned int parts, struct ioctl *ret);
