#include <limits.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <openssl/sha.h>
#include <string.h>

#include "attest/jose/internal.h"

#define SECRET_SIZE 32
#define IV_SIZE 12
#define TAG_SIZE 16
#define WRAPPED_SIZE (SECRET_SIZE + 8)

DEFINE_CLEANUP(EVP_CIPHER_CTX *, EVP_CIPHER_CTX_free)
#define cleanup_cipher CLEANUP(EVP_CIPHER_CTX_freep)

/* A key, plain or wrapped. */
struct secret {
	uint8_t data[JWK_RSA_BITS_MAX / 8];
	size_t len;
};

static void secret_wipe(struct secret *secret)
{
	explicit_bzero(secret, sizeof(*secret));
}
#define cleanup_secret CLEANUP(secret_wipe)

/* ECDH, then the one round of RFC 7518's Concat KDF that 256 bits take, with no party names. */
static bool key_agree(EVP_PKEY *own, EVP_PKEY *peer, struct secret *ret)
{
	static const char suffix[] = "\0\0\0\016" ALG_EC "\0\0\0\0"
				     "\0\0\0\0"
				     "\0\0\1\0";
	cleanup_key_context EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(own, NULL);
	cleanup_secret struct secret input = { .data = { 0, 0, 0, 1 } };
	size_t len = sizeof(input.data) - 4 - sizeof(suffix);

	if (!context || EVP_PKEY_derive_init(context) <= 0 ||
	    EVP_PKEY_derive_set_peer(context, peer) <= 0 ||
	    EVP_PKEY_derive(context, input.data + 4, &len) <= 0)
		return false;
	memcpy(input.data + 4 + len, suffix, sizeof(suffix) - 1);
	ret->len = SECRET_SIZE;
	return SHA256(input.data, 4 + len + sizeof(suffix) - 1, ret->data);
}

static bool ec_wrap(bool encrypt, EVP_PKEY *own, EVP_PKEY *peer, struct bytes in,
		    struct secret *ret)
{
	cleanup_cipher EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
	cleanup_secret struct secret agreed = {};
	int len;

	if (in.len != (encrypt ? SECRET_SIZE : WRAPPED_SIZE) || !cipher ||
	    !key_agree(own, peer, &agreed) ||
	    !EVP_CipherInit_ex(cipher, EVP_aes_256_wrap(), NULL, agreed.data, NULL, encrypt) ||
	    EVP_CipherUpdate(cipher, ret->data, &len, in.data, in.len) <= 0)
		return false;
	ret->len = len;
	return true;
}

static bool rsa_wrap(bool encrypt, EVP_PKEY *key, struct bytes in, struct secret *ret)
{
	cleanup_key_context EVP_PKEY_CTX *context = EVP_PKEY_CTX_new(key, NULL);

	ret->len = sizeof(ret->data);
	return context && (encrypt ? EVP_PKEY_encrypt_init : EVP_PKEY_decrypt_init)(context) > 0 &&
	       EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_OAEP_PADDING) > 0 &&
	       EVP_PKEY_CTX_set_rsa_oaep_md(context, EVP_sha256()) > 0 &&
	       EVP_PKEY_CTX_set_rsa_mgf1_md(context, EVP_sha256()) > 0 &&
	       (encrypt ? EVP_PKEY_encrypt : EVP_PKEY_decrypt)(context, ret->data, &ret->len,
							       in.data, in.len) > 0;
}

/* Allocates *ret, even if it then fails. The tag is written when encrypting. */
static bool content_crypt(bool encrypt, const struct secret *key, const uint8_t *iv,
			  const json_t *protected, struct bytes in, void *tag, struct bytes *ret)
{
	cleanup_cipher EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
	uint8_t *out = calloc(1, in.len + 1);
	int len;

	*ret = (struct bytes){ out, in.len };
	return cipher && out && key->len == SECRET_SIZE && in.len <= INT_MAX &&
	       EVP_CipherInit_ex(cipher, EVP_aes_256_gcm(), NULL, key->data, iv, encrypt) &&
	       EVP_CipherUpdate(cipher, NULL, &len, (const uint8_t *)json_string_value(protected),
				json_string_length(protected)) &&
	       (!in.len || EVP_CipherUpdate(cipher, out, &len, in.data, in.len)) &&
	       (encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_SET_TAG, TAG_SIZE, tag) > 0) &&
	       EVP_CipherFinal_ex(cipher, out + in.len, &len) &&
	       (!encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_GCM_GET_TAG, TAG_SIZE, tag) > 0);
}

/* Returns the header. Trustee's client writes it out again, so it must have nothing else. */
static json_t *key_wrap(EVP_PKEY *recipient, struct bytes key, struct secret *ret)
{
	cleanup_key_context EVP_PKEY_CTX *context = NULL;
	cleanup_jwk EVP_PKEY *ephemeral = NULL;
	json_t *point;

	if (EVP_PKEY_is_a(recipient, "RSA"))
		return rsa_wrap(true, recipient, key, ret)
			       ? json_pack("{ss ss}", "alg", ALG_RSA, "enc", "A256GCM")
			       : NULL;
	context = EVP_PKEY_CTX_new(recipient, NULL);
	if (!context || EVP_PKEY_keygen_init(context) <= 0 ||
	    EVP_PKEY_keygen(context, &ephemeral) <= 0 ||
	    !ec_wrap(true, ephemeral, recipient, key, ret))
		return NULL;
	point = jwk_encode(ephemeral);
	json_object_del(point, "alg");
	return json_pack("{ss ss so}", "alg", ALG_EC, "enc", "A256GCM", "epk", point);
}

static int fail(struct error *error, int code, const char *cause)
{
	/* libevent would take what is left in the queue for a failure of the next TLS read. */
	ERR_clear_error();
	return error_set(error, code, "%s", cause);
}

int jwe_encrypt(EVP_PKEY *recipient, struct bytes plaintext, json_t **ret, struct error *error)
{
	cleanup_secret struct secret key = { .len = SECRET_SIZE };
	cleanup_json json_t *header = NULL, *protected = NULL;
	cleanup_bytes struct bytes ciphertext = {};
	uint8_t iv[IV_SIZE], tag[TAG_SIZE];
	struct secret wrapped;
	json_t *jwe;

	if (RAND_priv_bytes(key.data, key.len) <= 0 || RAND_bytes(iv, sizeof(iv)) <= 0 ||
	    !(header = key_wrap(recipient, (struct bytes){ key.data, key.len }, &wrapped)) ||
	    !(protected = jose_object_encode(header)) ||
	    !content_crypt(true, &key, iv, protected, plaintext, tag, &ciphertext))
		return fail(error, -EINVAL, "cannot encrypt to this key");
	jwe = json_pack("{sO so so so so}", "protected", protected, "encrypted_key",
			bytes_encode(wrapped.data, wrapped.len, ENCODING_BASE64URL), "iv",
			bytes_encode(iv, sizeof(iv), ENCODING_BASE64URL), "ciphertext",
			bytes_encode(ciphertext.data, ciphertext.len, ENCODING_BASE64URL), "tag",
			bytes_encode(tag, sizeof(tag), ENCODING_BASE64URL));
	if (!jwe)
		return fail(error, -ENOMEM, "out of memory");
	*ret = jwe;
	return 0;
}

/* The protected header, with the recipient's, where other writers put the ephemeral key. */
static int header_read(const json_t *jwe, bool rsa, json_t **ret, struct error *error)
{
	static const char *const unsupported[] = { "crit", "zip", "apu", "apv", "aad" };
	const char *protected = json_text_at(jwe, "protected");
	cleanup_json json_t *header = jose_object_decode(protected, strlen(protected));
	const char *algorithm = rsa ? ALG_RSA : ALG_EC;

	if (!header)
		return error_set(error, -EBADMSG, "the JWE has no readable protected header");
	json_object_update_missing(header, json_object_get(jwe, "header"));
	if (strcmp(json_text_at(header, "alg"), algorithm) != 0 ||
	    strcmp(json_text_at(header, "enc"), "A256GCM") != 0)
		return error_set(error, -EBADMSG, "the JWE is not A256GCM under %s", algorithm);
	for (size_t i = 0; i < ARRAY_SIZE(unsupported); i++)
		if (json_object_get(header, unsupported[i]) || json_object_get(jwe, unsupported[i]))
			return error_set(error, -EBADMSG, "the JWE's \"%s\" is not supported",
					 unsupported[i]);
	*ret = TAKE_PTR(header);
	return 0;
}

int jwe_decrypt(EVP_PKEY *key, const json_t *jwe, struct bytes *ret, struct error *error)
{
	cleanup_bytes struct bytes wrapped = {}, iv = {}, ciphertext = {}, tag = {}, plain = {};
	const bool rsa = EVP_PKEY_is_a(key, "RSA");
	cleanup_secret struct secret content_key = {};
	cleanup_jwk EVP_PKEY *ephemeral = NULL;
	cleanup_json json_t *header = NULL;
	struct error cause;
	int r = header_read(jwe, rsa, &header, error);

	if (r < 0)
		return r;
	if (jose_member(jwe, "encrypted_key", &wrapped) < 0 || jose_member(jwe, "iv", &iv) < 0 ||
	    jose_member(jwe, "ciphertext", &ciphertext) < 0 || jose_member(jwe, "tag", &tag) < 0 ||
	    iv.len != IV_SIZE || tag.len != TAG_SIZE)
		return fail(error, -EBADMSG,
			    "the JWE's encrypted_key, iv, ciphertext or tag is malformed");
	if (!rsa && jwk_decode_point(json_object_get(header, "epk"), &ephemeral, &cause) < 0)
		return error_set(error, -EBADMSG, "the JWE's epk is refused: %s", cause.text);
	if (!(rsa ? rsa_wrap(false, key, wrapped, &content_key)
		  : ec_wrap(false, key, ephemeral, wrapped, &content_key)) ||
	    !content_crypt(false, &content_key, iv.data, json_object_get(jwe, "protected"),
			   ciphertext, (void *)tag.data, &plain))
		return fail(error, -EBADMSG, "the JWE was altered, or is for another key");
	*ret = (struct bytes){ TAKE_PTR(plain.data), plain.len };
	return 0;
}
