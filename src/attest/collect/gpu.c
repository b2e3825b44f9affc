/* The GPUs' reports, through NVML. It comes with the driver, so it is loaded at run time. */
#include <dlfcn.h>
#include <string.h>

#include "attest/collect/internal.h"

#define LIBRARY "libnvidia-ml.so.1"
#define HINT "; --no-gpus attests the CPU alone"
#define GPUS_MAX 64

/* The numbers and layouts of nvml.h. */
enum {
	ENVIRONMENT_PRODUCTION = 2,
	MULTI_GPU_PROTECTED_PCIE = 1,
	ARCHITECTURE_HOPPER = 9,
	ARCHITECTURE_BLACKWELL = 10,
	UUID_SIZE = 96,
};

struct state {
	unsigned int environment, confidential, devtools;
};

struct settings {
	unsigned int version;
	struct state state;
	unsigned int multi_gpu;
};

struct chains {
	unsigned int device_size, attestation_size;
	uint8_t device[4096], attestation[5120];
};

struct reports {
	unsigned int has_cec, size, cec_size;
	uint8_t nonce[COLLECT_NONCE_SIZE], report[8192], cec[4096];
};

_Static_assert(sizeof(struct settings) == 20 && sizeof(struct chains) == 9224 &&
		       sizeof(struct reports) == 12332,
	       "NVML's layouts");

struct nvml {
	void *library;
	bool started;
};

static int nvml_fail(const struct nvml *nvml, const char *name, int code, struct error *error)
{
	const char *(*explain)(int) = dlsym(nvml->library, "nvmlErrorString");

	if (code < 0)
		return error_set(error, -ENOSYS,
				 "the NVIDIA driver is too old for attestation: it has no %s" HINT,
				 name);
	return error_set(error, -EIO, "%s failed: %s (%d)" HINT, name,
			 explain ? explain(code) : "error", code);
}

/* Calls a function by its name, with the types of these arguments. Returns 0 or a negative errno.
 */
#define NVML_CALL(nvml, error, name, parameters, ...)                      \
	({                                                                 \
		int(*function_) parameters = dlsym((nvml)->library, name); \
		int code_ = function_ ? function_(__VA_ARGS__) : -1;       \
		code_ ? nvml_fail(nvml, name, code_, error) : 0;           \
	})

static void nvml_done(struct nvml *nvml)
{
	struct error ignored;

	if (nvml->started)
		NVML_CALL(nvml, &ignored, "nvmlShutdown", (void));
	if (nvml->library)
		dlclose(nvml->library);
}

static int nvml_start(struct nvml *nvml, struct error *error)
{
	int r;

	nvml->library = dlopen(LIBRARY, RTLD_NOW | RTLD_NODELETE);
	if (!nvml->library)
		return error_set(error, -ENOENT, "cannot load NVML: %s" HINT, dlerror());
	r = NVML_CALL(nvml, error, "nvmlInit_v2", (void));
	nvml->started = r == 0;
	return r;
}

/* A report has no debug bit, so this is the only place where DevTools mode is sure to show. */
static int mode_check(const struct nvml *nvml, struct error *error)
{
	struct settings settings = { .version = sizeof(settings) | 1U << 24 };
	struct state state = {};
	int r = NVML_CALL(nvml, error, "nvmlSystemGetConfComputeState", (struct state *), &state);

	if (r < 0)
		return r;
	if (state.devtools)
		return error_set(
			error, -EPERM,
			"the GPUs are in DevTools mode, which opens them to debuggers and profilers");
	/* Protected PCIe counts as not confidential, and older drivers lack it and this call. */
	if (!state.confidential && (NVML_CALL(nvml, error, "nvmlSystemGetConfComputeSettings",
					      (struct settings *), &settings) < 0 ||
				    settings.multi_gpu != MULTI_GPU_PROTECTED_PCIE))
		return error_set(error, -EOPNOTSUPP, "the GPUs are not in confidential mode" HINT);
	if (state.environment != ENVIRONMENT_PRODUCTION)
		return error_set(error, -EPERM,
				 "the GPUs' confidential environment is %u, not production (%d)",
				 state.environment, ENVIRONMENT_PRODUCTION);
	return 0;
}

static int file_add(struct evidence *gpus, unsigned int index, const char *name, const void *data,
		    size_t len, struct error *error)
{
	char path[32];

	snprintf(path, sizeof(path), "gpu%u/%s", index, name);
	return collect_add(gpus, path, data, len, error);
}

/* The protocol wants these two. Nothing trusts them. */
static int labels_add(const struct nvml *nvml, void *device, unsigned int index,
		      struct evidence *gpus, struct error *error)
{
	unsigned int architecture = 0;
	char uuid[UUID_SIZE + 1] = "";
	const char *name;
	int r;

	r = NVML_CALL(nvml, error, "nvmlDeviceGetArchitecture", (void *, unsigned int *), device,
		      &architecture);
	r = r
		    ?: NVML_CALL(nvml, error, "nvmlDeviceGetUUID", (void *, char *, unsigned int),
				 device, uuid, UUID_SIZE);
	if (r < 0)
		return r;
	if (architecture != ARCHITECTURE_HOPPER && architecture != ARCHITECTURE_BLACKWELL)
		return error_set(
			error, -EOPNOTSUPP,
			"GPU %u is neither Hopper nor Blackwell: NVML's architecture is %u", index,
			architecture);
	name = architecture == ARCHITECTURE_HOPPER ? "HOPPER" : "BLACKWELL";
	return file_add(gpus, index, "arch.txt", name, strlen(name), error)
		       ?: file_add(gpus, index, "uuid.txt", uuid, strlen(uuid), error);
}

static int report_add(const struct nvml *nvml, void *device, unsigned int index,
		      const uint8_t *nonce, struct evidence *gpus, struct error *error)
{
	cleanup_json json_t *hex = bytes_encode(nonce, COLLECT_NONCE_SIZE, ENCODING_HEX);
	struct reports reports = {};
	struct chains chains = {};
	int r;

	if (!hex)
		return error_set(error, -ENOMEM, "cannot ask GPU %u: %m", index);
	memcpy(reports.nonce, nonce, COLLECT_NONCE_SIZE);
	r = NVML_CALL(nvml, error, "nvmlDeviceGetConfComputeGpuAttestationReport",
		      (void *, struct reports *), device, &reports);
	r = r
		    ?: NVML_CALL(nvml, error, "nvmlDeviceGetConfComputeGpuCertificate",
				 (void *, struct chains *), device, &chains);
	if (r < 0)
		return r;
	if (!reports.size || reports.size > sizeof(reports.report) || !chains.attestation_size ||
	    chains.attestation_size > sizeof(chains.attestation))
		return error_set(
			error, -EBADMSG,
			"NVML gave impossible sizes for GPU %u: a report of %u bytes and a chain of %u",
			index, reports.size, chains.attestation_size);
	r = file_add(gpus, index, "report.bin", reports.report, reports.size, error);
	r = r
		    ?: file_add(gpus, index, "certs.pem", chains.attestation,
				strnlen((const char *)chains.attestation, chains.attestation_size),
				error);
	return r
		       ?: file_add(gpus, index, "nonce.hex", json_string_value(hex),
				   json_string_length(hex), error);
}

int collect_gpus(const struct collect_options *options, const uint8_t nonce[COLLECT_NONCE_SIZE],
		 struct evidence *gpus, struct error *error)
{
	CLEANUP(nvml_done) struct nvml nvml = {};
	unsigned int count = 0;
	void *device = NULL;
	int r;

	if (options->no_gpus)
		return 0;
	r = nvml_start(&nvml, error);
	r = r ?: NVML_CALL(&nvml, error, "nvmlDeviceGetCount_v2", (unsigned int *), &count);
	if (r < 0)
		return r;
	if (count == 0)
		return error_set(error, -ENODEV, "NVML lists no GPU" HINT);
	if (count > GPUS_MAX)
		return error_set(error, -E2BIG, "NVML lists more than the limit of %d GPUs",
				 GPUS_MAX);
	r = mode_check(&nvml, error);
	for (unsigned int i = 0; r == 0 && i < count; i++) {
		r = NVML_CALL(&nvml, error, "nvmlDeviceGetHandleByIndex_v2",
			      (unsigned int, void **), i, &device);
		r = r ?: labels_add(&nvml, device, i, gpus, error);
		r = r ?: report_add(&nvml, device, i, nonce, gpus, error);
	}
	return r;
}

int collect_gpus_ready(const struct collect_options *options, struct error *error)
{
	CLEANUP(nvml_done) struct nvml nvml = {};
	unsigned int ready = 0;
	int r;

	if (options->no_gpus)
		return 0;
	r = nvml_start(&nvml, error);
	/* Anybody may ask, but only root may set it. */
	r = r
		    ?: NVML_CALL(&nvml, error, "nvmlSystemGetConfComputeGpusReadyState",
				 (unsigned int *), &ready);
	if (r < 0 || ready)
		return r;
	return NVML_CALL(&nvml, error, "nvmlSystemSetConfComputeGpusReadyState", (unsigned int), 1);
}
