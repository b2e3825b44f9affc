/* From the kubelet's checkpoint and the drivers' files to grants. No I/O. */
#pragma once

#include "base/json.h"
#include "kube/allocation.h"

#define CHECKPOINT_PODS_MAX 4096
#define NO_INSTANCE (-1)

/* What device ids mean. Each is a JSON object, or NULL. */
struct device_names {
	json_t *gpus; /* a UUID, PCI address or amdgpu_xcp_N, to a gpu.devices number */
	json_t *migs; /* a UUID from NVML, to [minor, GPU instance, compute instance] */
	json_t *caps; /* "gpu0/gi1/access", to a minor */
};

/* Takes the text of /proc/driver/nvidia/gpus/ADDRESS/information. */
void device_names_add_nvidia(json_t *gpus, const char *information);

/* Takes a path that ends in ID/drm/renderDN. */
void device_names_add_render(json_t *gpus, const char *path);

/* Takes a line of /proc/driver/nvidia-caps/mig-minors. */
void device_names_add_cap(json_t *caps, const char *line);

struct allocation {
	char pod_uid[64];
	struct pod_grant grant;
};

struct checkpoint {
	struct allocation *pods; /* by uid, with caps in order, so that equal ones compare equal */
	size_t count;
	/* These cover the devices that no pod has yet, so that a new pod need not wait. */
	bool has_mig, needs_nvml, unresolved;
};

/* Returns 0, -EBADMSG or -ENOMEM. The caller frees ret->pods. */
int checkpoint_resolve(const json_t *file, const struct device_names *names,
		       struct checkpoint *ret);
