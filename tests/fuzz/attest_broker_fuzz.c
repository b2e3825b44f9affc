/* The input as a key's file, a key's id, a version and a Cookie header. */
#include <assert.h>
#include <string.h>

#include "attest/broker/record.h"
#include "attest/broker/session.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *text = strndup((const char *)data, size);
	char id[KEY_ID_SIZE], again[KEY_ID_SIZE];
	cleanup_json json_t *record = NULL;
	uint8_t wrapped[HSM_WRAPPED_SIZE];
	struct error error;

	if (record_parse("a/b/c", (struct bytes){ data, size }, &record, &error) == 0) {
		int r = record_version(record, &(uint32_t){ 0 }, wrapped, &error);

		assert(r == 0 || r == -EKEYREVOKED);
	}
	if (key_id_parse(text, id, &error) == 0) {
		assert(*id != '.' && !strstr(id, "/.") && !strchr(id, '+'));
		assert(key_id_parse(id, again, &error) == 0 && strcmp(id, again) == 0);
	}
	assert(record_version_parse(text) <= KEY_VERSIONS_MAX);
	assert(!session_by_cookies(&(struct sessions){}, text, 0));
	return 0;
}
