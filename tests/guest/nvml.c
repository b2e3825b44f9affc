/* A stand-in for NVML. Its two GPUs report the "MINOR PID BYTES" lines of /run/test/nvml. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct process {
	unsigned int pid;
	unsigned long long bytes;
	unsigned int instances[2];
};

int nvmlInit_v2(void)
{
	return 0;
}

int nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = 2;
	return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned int index, void **device)
{
	*device = (void *)(uintptr_t)index;
	return 0;
}

int nvmlDeviceGetMinorNumber(void *device, unsigned int *minor)
{
	*minor = (uintptr_t)device;
	return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v2(void *device, unsigned int *count, struct process *list)
{
	FILE *file = fopen("/run/test/nvml", "r");
	char line[128], *rest;

	for (*count = 0; file && fgets(line, sizeof(line), file);) {
		if (strtoul(line, &rest, 10) != (uintptr_t)device)
			continue;
		list[*count].pid = strtoul(rest, &rest, 10);
		list[(*count)++].bytes = strtoull(rest, NULL, 10);
	}
	return file ? fclose(file) : 999;
}
