/* The input as a token, a JWK and a JWE. */
#include <assert.h>
#include <string.h>

#include "attest/jose/jwt.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static EVP_PKEY *own;
	cleanup_json json_t *object = json_loadb((const char *)data, size, 0, NULL), *jwe = NULL;
	cleanup_free char *text = strndup((const char *)data, size);
	cleanup_bytes struct bytes plain = {};
	cleanup_jwk EVP_PKEY *key = NULL;
	struct error error;

	own = own ?: jwk_generate();
	assert(!jwt_verify(own, text));
	assert(jwe_decrypt(own, object, &plain, &error) < 0);
	if (jwk_decode(object, &key, &error) == 0)
		assert(jwe_encrypt(key, (struct bytes){ data, size }, &jwe, &error) == 0);
	return 0;
}
