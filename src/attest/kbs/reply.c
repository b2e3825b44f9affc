#include "attest/kbs/reply.h"

#include <string.h>

#include "base/notes.h"

#define NONCE_LEN_MAX 1024

int reply_parse(int status, struct bytes body, json_t **ret, struct error *error)
{
	cleanup_json json_t *reply =
		json_loadb((const char *)body.data, body.len, JSON_REJECT_DUPLICATES, NULL);
	cleanup_json json_t *detail = json_line(json_text_at(reply, "detail"));
	const char *words = json_string_length(detail) ? json_string_value(detail) : NULL;

	if (status == 200 && !json_is_object(reply))
		return error_set(error, -EBADMSG, "the broker's reply is not a JSON object");
	if (status == 200) {
		*ret = TAKE_PTR(reply);
		return 0;
	}
	/* Without the protocol's form it may be a proxy's, and is no judgement of this machine. */
	if (!words)
		return error_set(error, -EPROTO, "the broker answered with HTTP status %d", status);
	if (status == 401 || status == 403 || status == 404)
		return error_set(error, status == 404 ? -ENOENT : -EACCES, "the broker refused: %s",
				 words);
	return error_set(error, status == 429 || status >= 500 ? -EAGAIN : -EPROTO,
			 "the broker answered with HTTP status %d: %s", status, words);
}

int reply_challenge(const json_t *reply, const char **ret, struct error *error)
{
	const char *nonce = json_text_at(reply, "nonce");
	const char *hash =
		json_text_at(json_object_get(reply, "extra-params"), "selected-hash-algorithm");

	if (!*nonce || strlen(nonce) > NONCE_LEN_MAX)
		return error_set(error, -EBADMSG,
				 "the broker's challenge has no nonce of 1 to %d characters",
				 NONCE_LEN_MAX);
	if (*hash && strcasecmp(hash, "sha384") != 0)
		return error_set(error, -EPROTO, "the broker chose a hash other than SHA-384");
	*ret = nonce;
	return 0;
}
