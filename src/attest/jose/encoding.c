#include <string.h>

#include "attest/jose/internal.h"

int jose_decode(const char *text, size_t len, struct bytes *ret)
{
	cleanup_bytes struct bytes bytes = {};
	cleanup_json json_t *again = NULL;
	int r = bytes_decode(text, len, ENCODING_BASE64URL, &bytes);

	if (r < 0)
		return r;
	again = bytes_encode(bytes.data, bytes.len, ENCODING_BASE64URL);
	if (!again)
		return -ENOMEM;
	if (json_string_length(again) != len || memcmp(json_string_value(again), text, len) != 0)
		return -EINVAL;
	*ret = (struct bytes){ TAKE_PTR(bytes.data), bytes.len };
	return 0;
}

int jose_member(const json_t *object, const char *name, struct bytes *ret)
{
	const json_t *member = json_object_get(object, name);

	if (!json_is_string(member))
		return -EINVAL;
	return jose_decode(json_string_value(member), json_string_length(member), ret);
}

json_t *jose_object_decode(const char *text, size_t len)
{
	cleanup_bytes struct bytes bytes = {};
	cleanup_json json_t *object = NULL;

	if (jose_decode(text, len, &bytes) < 0)
		return NULL;
	object = json_loadb((const char *)bytes.data, bytes.len, JSON_REJECT_DUPLICATES, NULL);
	return json_is_object(object) ? TAKE_PTR(object) : NULL;
}

json_t *jose_object_encode(const json_t *object)
{
	cleanup_free char *text = json_dumps(object, JSON_COMPACT | JSON_SORT_KEYS);

	return text ? bytes_encode(text, strlen(text), ENCODING_BASE64URL) : NULL;
}
