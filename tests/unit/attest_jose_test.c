#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>
#include <openssl/ec.h>
#include <openssl/rsa.h>

#include "attest/jose/jwt.h"

#define ROUNDS 40

static EVP_PKEY *keys[3];
static struct error error;

static int keys_make(void **state)
{
	(void)state;
	keys[0] = jwk_generate();
	keys[1] = EVP_EC_gen("P-521");
	keys[2] = EVP_RSA_gen(2048);
	return 0;
}

static void text_alter(char *text, unsigned int *seed)
{
	char *at = text + rand_r(seed) % strlen(text);

	*at = *at == 'A' ? 'B' : 'A';
}

static void test_only_the_whole_message_decrypts(void **state)
{
	static const char *const members[] = { "protected", "encrypted_key", "iv", "ciphertext",
					       "tag" };
	unsigned int seed = 1;

	(void)state;
	for (size_t round = 0; round < ROUNDS * ARRAY_SIZE(keys); round++) {
		EVP_PKEY *key = keys[round % ARRAY_SIZE(keys)];
		const char *member = members[round % ARRAY_SIZE(members)];
		cleanup_json json_t *jwk = jwk_encode(key), *jwe = NULL;
		cleanup_bytes struct bytes plain = {}, none = {};
		cleanup_jwk EVP_PKEY *public = NULL, *other = jwk_generate();
		cleanup_free char *text = NULL;
		uint8_t data[100];
		const size_t len = 1 + rand_r(&seed) % sizeof(data);

		for (size_t i = 0; i < len; i++)
			data[i] = rand_r(&seed);
		assert_int_equal(jwk_decode(jwk, &public, &error), 0);
		assert_int_equal(jwe_encrypt(public, (struct bytes){ data, len }, &jwe, &error), 0);
		assert_int_equal(jwe_decrypt(key, jwe, &plain, &error), 0);
		assert_int_equal(plain.len, len);
		assert_memory_equal(plain.data, data, len);
		assert_int_equal(jwe_decrypt(other, jwe, &none, &error), -EBADMSG);

		text = strdup(json_text_at(jwe, member));
		text_alter(text, &seed);
		json_object_set_new(jwe, member, json_string(text));
		assert_int_equal(jwe_decrypt(key, jwe, &none, &error), -EBADMSG);
		assert_null(none.data);
	}
}

/* The other direction is in tests/attest/broker-test. */
static void test_decrypts_what_jose_encrypts(void **state)
{
	(void)state;
	for (size_t i = 0; i < 2; i++) {
		cleanup_json json_t *jwk = jwk_encode(keys[i]), *jwe = NULL;
		cleanup_free char *text = json_dumps(jwk, JSON_COMPACT);
		cleanup_bytes struct bytes plain = {};
		FILE *output;

		setenv("JWK", text, 1);
		output = popen(
			"key=$(mktemp) && printenv JWK >\"$key\" && printf secret | "
			"jose jwe enc -I- -k \"$key\" -i '{\"protected\":{\"enc\":\"A256GCM\"}}';"
			"rm \"$key\"",
			"r");
		jwe = json_loadf(output, 0, NULL);
		pclose(output);
		assert_int_equal(jwe_decrypt(keys[i], jwe, &plain, &error), 0);
		assert_string_equal(plain.data, "secret");
	}
}

static void test_refuses_weak_keys(void **state)
{
	static const struct {
		size_t key;
		const char *member, *value, *cause;
	} cases[] = {
		{ 0, "kty", "oct", "kty" },
		{ 0, "alg", "ECDH-ES", "alg" },
		{ 0, "crv", "P-384", "curve" },
		{ 0, "crv", "P-521", "66 bytes" },
		{ 0, "x", "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA", "not on" },
		{ 2, "alg", "RSA1_5", "alg" },
		{ 2, "n", "AQAB", "modulus" },
		{ 2, "e", "AQ", "exponent" },
		{ 2, "e", "AQAB=", "base64url" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cleanup_json json_t *jwk = jwk_encode(keys[cases[i].key]);
		EVP_PKEY *key = NULL;

		json_object_set_new(jwk, cases[i].member, json_string(cases[i].value));
		assert_int_equal(jwk_decode(jwk, &key, &error), -EINVAL);
		assert_non_null(strstr(error.text, cases[i].cause));
	}
}

static void test_only_the_whole_token_verifies(void **state)
{
	cleanup_json json_t *claims = json_pack("{ss}", "jti", "session");
	cleanup_jwk EVP_PKEY *other = jwk_generate();
	unsigned int seed = 2;

	(void)state;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		cleanup_free char *token = jwt_sign(keys[0], claims);
		cleanup_json json_t *read = jwt_verify(keys[0], token);

		assert_true(json_equal(read, claims));
		assert_null(jwt_verify(other, token));
		text_alter(token, &seed);
		assert_null(jwt_verify(keys[0], token));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_the_whole_message_decrypts),
		cmocka_unit_test(test_decrypts_what_jose_encrypts),
		cmocka_unit_test(test_refuses_weak_keys),
		cmocka_unit_test(test_only_the_whole_token_verifies),
	};

	return cmocka_run_group_tests(tests, keys_make, NULL);
}
