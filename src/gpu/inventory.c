#include "gpu/inventory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "gpu/amd.h"
#include "gpu/decode.h"

/* Instances are given out again when GPUs detach, so an answer is not kept for long. */
#define KEEP_S 5

#define ESC_CARD_INFO 0xc8
#define CONTROL_GPU_ID_INFO 0x205
#define HEAP_INFO 5

struct card {
	uint32_t valid, pci[3], gpu_id, rest[9], minor, name[3];
};

_Static_assert(sizeof(struct card) == 72, "the driver's layout");

static int escape(int fd, unsigned int number, void *argument, size_t size)
{
	return ioctl(fd, _IOC(_IOC_READ | _IOC_WRITE, 'F', number, size), argument);
}

/* Returns the new handle, or 0. */
static uint32_t rm_alloc(int fd, uint32_t client, uint32_t class, void *params)
{
	union request_outer request = { .words = { client, client, 0, class } };

	QUAD(&request, 16) = (uintptr_t)params;
	return escape(fd, ESC_ALLOC, &request, 32) < 0 || WORD(&request, 28) ? 0
									     : WORD(&request, 8);
}

/* Fails for a GPU that nobody has open, which can have no memory to its name either. */
static int rm_instance(int fd, uint32_t client, uint32_t gpu_id)
{
	union request_outer request = { .words = { client, client, CONTROL_GPU_ID_INFO } };
	uint32_t info[8] = { gpu_id };

	QUAD(&request, 16) = (uintptr_t)info;
	WORD(&request, 24) = sizeof(info);
	return escape(fd, ESC_CONTROL, &request, 32) < 0 || WORD(&request, 28) ? -ENODEV
									       : (int)info[2];
}

static uint64_t rm_memory(int fd, uint32_t client, uint32_t instance, const char *device)
{
	cleanup_close int dev = open("/dev", O_PATH | O_CLOEXEC);
	cleanup_close int node = openat(dev, device, O_RDWR | O_CLOEXEC);
	uint32_t params[16] = { instance };
	struct {
		uint32_t client, parent, function, other[2], status;
		uint64_t total, rest[19];
	} heap = { .client = client, .function = HEAP_INFO };

	heap.parent = node < 0 ? 0 : rm_alloc(fd, client, 0x80, params);
	return escape(fd, ESC_HEAP, &heap, sizeof(heap)) < 0 || heap.status ? 0 : heap.total;
}

/* Nothing is kept open, so the driver can be unloaded and a GPU reset. */
static void nvidia_read(struct gpu_label *labels)
{
	cleanup_close int fd = open("/dev/nvidiactl", O_RDWR | O_CLOEXEC);
	uint32_t client = fd < 0 ? 0 : rm_alloc(fd, 0, 0x41, NULL);
	struct card cards[BUCKET_AMD] = {};

	if (!client || escape(fd, ESC_CARD_INFO, cards, sizeof(cards)) < 0)
		return;
	for (const struct card *card = cards; card < cards + BUCKET_AMD; card++) {
		int instance =
			(uint8_t)card->valid ? rm_instance(fd, client, card->gpu_id) : -ENODEV;
		struct gpu_label *label;

		if (instance < 0 || instance >= BUCKET_AMD || card->minor >= GPU_MINORS)
			continue;
		label = &labels[instance];
		label->index = (int)card->minor;
		snprintf(label->device, sizeof(label->device), "nvidia%u", card->minor);
		label->memory = rm_memory(fd, client, instance, label->device);
	}
}

static void amd_read(struct gpu_label *labels)
{
	struct amd_gpu gpus[AMD_GPUS_MAX];

	for (size_t i = amd_gpus_read(gpus); i-- > 0;) {
		struct gpu_label *label = &labels[gpus[i].number];

		label->index = (int)gpus[i].number;
		label->memory = gpus[i].memory;
		snprintf(label->device, sizeof(label->device), "renderD%u",
			 DRM_MINOR_RENDER + gpus[i].number % AMD_GPUS_MAX);
	}
}

static void inventory_refresh(struct inventory *inventory)
{
	if (clock_ns(CLOCK_MONOTONIC) < inventory->expiry)
		return;
	memset(inventory->labels, 0, sizeof(inventory->labels));
	nvidia_read(inventory->labels + BUCKET_NVIDIA);
	amd_read(inventory->labels + BUCKET_AMD);
	inventory->expiry = deadline_after(KEEP_S);
}

const struct gpu_label *inventory_label(struct inventory *inventory, uint64_t bucket)
{
	if (bucket >= BUCKET_UNKNOWN)
		return NULL;
	inventory_refresh(inventory);
	return *inventory->labels[bucket].device ? &inventory->labels[bucket] : NULL;
}

int inventory_nvidia_bucket(struct inventory *inventory, unsigned int minor)
{
	for (int bucket = BUCKET_NVIDIA; bucket < BUCKET_AMD; bucket++) {
		const struct gpu_label *label = inventory_label(inventory, bucket);

		if (label && label->index == (int)minor)
			return bucket;
	}
	return -ENOENT;
}
