/*
 * A stand-in for NVML. Its two GPUs report the "MINOR PID BYTES" lines of /run/test/nvml. GPU 1 has
 * the MIG devices MIG-00000000-0000-4000-8000-00000000010N, for GPU instances N = 1 and 2.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MIG 0x100
#define NOT_FOUND 6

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

int nvmlDeviceGetUUID(void *device, char *uuid, unsigned int size)
{
	snprintf(uuid, size, "%s-00000000-0000-4000-8000-%012lx",
		 (uintptr_t)device & MIG ? "MIG" : "GPU", (uintptr_t)device);
	return 0;
}

int nvmlDeviceGetMaxMigDeviceCount(void *device, unsigned int *count)
{
	*count = device ? 7 : 0;
	return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(void *device, unsigned int index, void **mig)
{
	*mig = (void *)(uintptr_t)(MIG | index);
	return device && (index == 1 || index == 2) ? 0 : NOT_FOUND;
}

int nvmlDeviceGetGpuInstanceId(void *mig, unsigned int *id)
{
	*id = (uintptr_t)mig - MIG;
	return 0;
}

int nvmlDeviceGetComputeInstanceId(void *mig __attribute__((unused)), unsigned int *id)
{
	*id = 0;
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
