/* Any bytes, taken as the name of a cgroup and as a pod from the API. */
#include <assert.h>
#include <string.h>

#include "tenant/pod.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *text = strndup((const char *)data, size);
	cleanup_json json_t *object = json_loads(text, 0, NULL), *identity = NULL;
	char key[POD_KEY_SIZE];

	if (pod_key(text, key))
		assert(strspn(key, "0123456789abcdef") == POD_DIGITS && pod_hash(key));
	identity = pod_identify(object, key);
	assert(!identity || (pod_hash(key) && !strchr(json_text_at(identity, "name"), '/')));
	return 0;
}
