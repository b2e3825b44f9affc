/* Any bytes, taken as the API server's reply, the kubelet's checkpoint and the drivers' files. */
#include <assert.h>
#include <string.h>

#include "kube/checkpoint.h"
#include "kube/decode.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_json json_t *strict = json_loadb((const char *)data, size, 0, NULL);
	cleanup_json json_t *mended = kube_decode((const char *)data, size);
	cleanup_json json_t *gpus = json_pack("{si}", "GPU-a", 1);
	cleanup_json json_t *migs = json_pack("{s[iii]}", "MIG-b", 0, 1, 0);
	cleanup_json json_t *caps =
		json_pack("{sisi}", "gpu0/gi1/access", 12, "gpu0/gi1/ci0/access", 13);
	cleanup_free char *text = strndup((const char *)data, size);
	struct checkpoint checkpoint;
	size_t opened = 0;

	for (size_t i = 0; i < size; i++)
		opened += data[i] == '[' || data[i] == '{';
	assert(!strict || (mended && (opened >= KUBE_DEPTH_MAX || json_equal(strict, mended))));

	device_names_add_nvidia(gpus, text);
	device_names_add_render(gpus, text);
	device_names_add_cap(caps, text);
	if (checkpoint_resolve(mended, &(struct device_names){ gpus, migs, caps }, &checkpoint) < 0)
		return 0;
	for (size_t i = 0; i < checkpoint.count; i++) {
		const struct pod_grant *grant = &checkpoint.pods[i].grant;

		assert(!grant->caps[ARRAY_SIZE(grant->caps) - 1] && !(grant->gpus[3] >> 56));
	}
	free(checkpoint.pods);
	return 0;
}
