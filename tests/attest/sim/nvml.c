/* A stand-in libnvidia-ml.so.1. It goes by offsets, and not by the product's structures. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "machine.h"

#define GPUS_MAX 8
#define NONCE 4
#define BLOCK_DIGEST(index) (45 + 55 * (index) + 7)

enum {
	SUCCESS = 0,
	INVALID_ARGUMENT = 2,
	DRIVER_NOT_LOADED = 9,
	VERSION_MISMATCH = 25,
};

static char folders[GPUS_MAX][24]; /* a device's handle is its folder */

int nvmlInit_v2(void)
{
	return machine_has("no-driver") ? DRIVER_NOT_LOADED : SUCCESS;
}

int nvmlShutdown(void)
{
	return SUCCESS;
}

const char *nvmlErrorString(int code)
{
	return code == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned int *count)
{
	*count = machine_number("gpus", 1);
	return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned int index, void **device)
{
	if (index >= GPUS_MAX)
		return INVALID_ARGUMENT;
	if (index == 0 && machine_has("gpu-revoked"))
		snprintf(folders[index], sizeof(folders[index]), "nvidia/revoked");
	else
		snprintf(folders[index], sizeof(folders[index]), "nvidia/%u",
			 machine_has("gpu-twice") ? 0 : index);
	*device = folders[index];
	return SUCCESS;
}

int nvmlDeviceGetArchitecture(void *device __attribute__((unused)), unsigned int *architecture)
{
	*architecture = 9;
	return SUCCESS;
}

int nvmlDeviceGetUUID(void *device, char *uuid, unsigned int size)
{
	snprintf(uuid, size, "GPU-00000000-0000-0000-0000-%012zx",
		 ((char *)device - (char *)folders) / sizeof(folders[0]));
	return SUCCESS;
}

int nvmlSystemGetConfComputeState(unsigned int state[3])
{
	state[0] = machine_has("gpu-simulation") ? 1 : 2;
	state[1] = !machine_has("gpu-off") && !machine_has("gpu-ppcie");
	state[2] = machine_has("gpu-devtools");
	return SUCCESS;
}

int nvmlSystemGetConfComputeSettings(unsigned int settings[5])
{
	settings[4] = machine_has("gpu-ppcie");
	return settings[0] == 0x01000014 ? nvmlSystemGetConfComputeState(settings + 1)
					 : VERSION_MISMATCH;
}

static const char *ready_path(void)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/gpus-ready", getenv("SIM") ?: "$SIM");
	return path;
}

int nvmlSystemGetConfComputeGpusReadyState(unsigned int *ready)
{
	*ready = access(ready_path(), F_OK) == 0;
	return SUCCESS;
}

int nvmlSystemSetConfComputeGpusReadyState(unsigned int ready)
{
	FILE *file = ready == 1 ? fopen(ready_path(), "we") : NULL;

	return file && fclose(file) == 0 ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlDeviceGetConfComputeGpuCertificate(void *device, unsigned int *chains)
{
	struct blob chain;

	machine_read(device, "certs.pem", &chain);
	if (chain.len > 5120)
		machine_fail("the chain is too long for NVML");
	chains[1] = chain.len;
	memcpy((uint8_t *)chains + 8 + 4096, chain.data, chain.len);
	return SUCCESS;
}

int nvmlDeviceGetConfComputeGpuAttestationReport(void *device, unsigned int *reports)
{
	uint8_t *nonce = (uint8_t *)reports + 12;
	struct blob report;

	machine_read(device, "template", &report);
	if (!machine_has("gpu-stale"))
		memcpy(report.data + NONCE, nonce, 32);
	report.data[BLOCK_DIGEST(9)] ^= machine_has("gpu-measurement");
	machine_sign(device, report.data, report.len, 48, report.data + report.len);
	memcpy(nonce + 32, report.data, report.len + 96);
	reports[1] = machine_has("gpu-oversize") ? 8193 : report.len + 96;
	return SUCCESS;
}
