#include "attest/broker/hsm.h"

#include <dlfcn.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <p11-kit/pkcs11.h>
#include <string.h>

#define SLOTS_MAX 256

struct hsm {
	CK_FUNCTION_LIST *call;
	CK_SESSION_HANDLE session;
	CK_OBJECT_HANDLE key;
};

static int fail(struct error *error, const char *action, CK_RV result)
{
	static const struct {
		CK_RV result;
		int code;
		const char *cause;
	} causes[] = {
		{ CKR_PIN_INCORRECT, -EKEYREJECTED, "the PIN is wrong" },
		{ CKR_PIN_LEN_RANGE, -EKEYREJECTED, "the PIN is too short or too long" },
		{ CKR_PIN_EXPIRED, -EKEYREJECTED, "the PIN has expired" },
		{ CKR_PIN_LOCKED, -EKEYREJECTED, "the PIN is locked" },
		{ CKR_MECHANISM_INVALID, -EOPNOTSUPP, "the token lacks AES-GCM" },
		{ CKR_TOKEN_WRITE_PROTECTED, -EROFS, "the token is write-protected" },
		{ CKR_TOKEN_NOT_PRESENT, -ENODEV, "the token is gone" },
		{ CKR_DEVICE_REMOVED, -ENODEV, "the token is gone" },
	};

	/* A module shares OpenSSL's queue of errors with our TLS connections. */
	ERR_clear_error();
	for (size_t i = 0; i < ARRAY_SIZE(causes); i++)
		if (causes[i].result == result)
			return error_set(error, causes[i].code, "cannot %s: %s", action,
					 causes[i].cause);
	return error_set(error, -EIO, "cannot %s: PKCS#11 error 0x%lx", action, result);
}

/* Never unloaded: modules leave exit handlers and OpenSSL engines behind. */
static int module_load(struct hsm *hsm, const char *path, struct error *error)
{
	void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	CK_C_GetFunctionList list = module ? dlsym(module, "C_GetFunctionList") : NULL;
	CK_FUNCTION_LIST *call;
	CK_RV result;

	if (!list)
		return error_set(error, -ENOPKG, "cannot load the PKCS#11 module: %s", dlerror());
	if ((result = list(&call)) != CKR_OK || (result = call->C_Initialize(NULL)) != CKR_OK)
		return fail(error, "start the PKCS#11 module", result);
	hsm->call = call;
	return 0;
}

/* With a NULL label, a token that is not initialised. */
static int slot_find(struct hsm *hsm, const char *label, CK_SLOT_ID *ret, struct error *error)
{
	CK_ULONG total = 0, found = 0;
	char padded[HSM_LABEL_MAX + 1];
	CK_SLOT_ID slots[SLOTS_MAX];
	CK_TOKEN_INFO token;
	/* Only the call without a buffer makes a module look for new slots. */
	CK_RV result = hsm->call->C_GetSlotList(CK_TRUE, NULL, &total);

	total = SLOTS_MAX;
	if (result != CKR_OK || (result = hsm->call->C_GetSlotList(CK_TRUE, slots, &total)))
		return fail(error, "list the PKCS#11 slots", result);
	snprintf(padded, sizeof(padded), "%-*s", HSM_LABEL_MAX, label ?: "");
	for (size_t i = 0; i < total; i++) {
		if (hsm->call->C_GetTokenInfo(slots[i], &token) != CKR_OK)
			continue;
		if (label ? memcmp(token.label, padded, HSM_LABEL_MAX) == 0
			  : !(token.flags & CKF_TOKEN_INITIALIZED)) {
			*ret = slots[i];
			found++;
		}
	}
	if (found != 1)
		return error_set(error, -ENODEV, "the PKCS#11 module has %s token labelled \"%s\"",
				 found ? "more than one" : "no", label ?: "");
	return 0;
}

static int session_open(struct hsm *hsm, const struct hsm_options *options, CK_USER_TYPE user,
			struct error *error)
{
	const CK_FLAGS flags = CKF_SERIAL_SESSION | (options->create_key ? CKF_RW_SESSION : 0);
	CK_SLOT_ID slot = 0;
	CK_RV result;
	int r = slot_find(hsm, options->token, &slot, error);

	if (r < 0)
		return r;
	result = hsm->call->C_OpenSession(slot, flags, NULL, NULL, &hsm->session);
	if (result == CKR_OK)
		result = hsm->call->C_Login(hsm->session, user, (CK_BYTE *)options->pin,
					    strlen(options->pin));
	if (result != CKR_OK && result != CKR_USER_ALREADY_LOGGED_IN)
		return fail(error, "log in to the PKCS#11 token", result);
	return 0;
}

static int token_create(struct hsm *hsm, const struct hsm_options *options, struct error *error)
{
	CK_BYTE *pin = (CK_BYTE *)options->pin;
	char label[HSM_LABEL_MAX + 1];
	CK_SLOT_ID slot = 0;
	CK_RV result;
	int r = slot_find(hsm, NULL, &slot, error);

	if (r < 0)
		return r;
	snprintf(label, sizeof(label), "%-*s", HSM_LABEL_MAX, options->token);
	result = hsm->call->C_InitToken(slot, pin, strlen(options->pin), (CK_BYTE *)label);
	if (result != CKR_OK)
		return fail(error, "make the PKCS#11 token", result);
	if ((r = session_open(hsm, options, CKU_SO, error)) < 0)
		return r;
	if ((result = hsm->call->C_InitPIN(hsm->session, pin, strlen(options->pin))) != CKR_OK ||
	    (result = hsm->call->C_CloseSession(hsm->session)) != CKR_OK)
		return fail(error, "set the token's PIN", result);
	return 0;
}

static int key_find(struct hsm *hsm, const struct hsm_options *options, struct error *error)
{
	CK_BBOOL yes = CK_TRUE, no = CK_FALSE;
	CK_OBJECT_CLASS class = CKO_SECRET_KEY;
	CK_KEY_TYPE kind = CKK_AES;
	CK_ULONG size = 32, found = 0;
	const size_t identifying = 3;
	CK_ATTRIBUTE template[] = {
		{ CKA_CLASS, &class, sizeof(class) },
		{ CKA_KEY_TYPE, &kind, sizeof(kind) },
		{ CKA_LABEL, (char *)options->key, strlen(options->key) },
		{ CKA_VALUE_LEN, &size, sizeof(size) },
		{ CKA_TOKEN, &yes, 1 },
		{ CKA_PRIVATE, &yes, 1 },
		{ CKA_SENSITIVE, &yes, 1 },
		{ CKA_EXTRACTABLE, &no, 1 },
		{ CKA_ENCRYPT, &yes, 1 },
		{ CKA_DECRYPT, &yes, 1 },
		{ CKA_WRAP, &no, 1 },
		{ CKA_UNWRAP, &no, 1 },
		{ CKA_DERIVE, &no, 1 },
	};
	CK_OBJECT_HANDLE keys[2];
	CK_RV result;

	if ((result = hsm->call->C_FindObjectsInit(hsm->session, template, identifying)) ||
	    (result = hsm->call->C_FindObjects(hsm->session, keys, ARRAY_SIZE(keys), &found)) ||
	    (result = hsm->call->C_FindObjectsFinal(hsm->session)))
		return fail(error, "look for the wrapping key", result);
	if (found == 1) {
		hsm->key = keys[0];
		return 0;
	}
	if (found || !options->create_key)
		return error_set(error, -ENOKEY, "the token has %s AES key labelled \"%s\"",
				 found ? "more than one" : "no", options->key);
	result = hsm->call->C_GenerateKey(hsm->session, &(CK_MECHANISM){ CKM_AES_KEY_GEN, NULL, 0 },
					  template, ARRAY_SIZE(template), &hsm->key);
	return result == CKR_OK ? 0 : fail(error, "make the wrapping key", result);
}

static int key_check(struct hsm *hsm, const char *label, struct error *error)
{
	CK_BBOOL sensitive = CK_FALSE, extractable = CK_TRUE;
	CK_ULONG size = 0;
	CK_ATTRIBUTE template[] = { { CKA_SENSITIVE, &sensitive, 1 },
				    { CKA_EXTRACTABLE, &extractable, 1 },
				    { CKA_VALUE_LEN, &size, sizeof(size) } };
	CK_RV result = hsm->call->C_GetAttributeValue(hsm->session, hsm->key, template,
						      ARRAY_SIZE(template));

	if (result != CKR_OK)
		return fail(error, "read the wrapping key's attributes", result);
	if (!sensitive || extractable || size != 32)
		return error_set(error, -EPERM,
				 "the key \"%s\" is not a sensitive, non-extractable AES-256 key",
				 label);
	return 0;
}

int hsm_open(const struct hsm_options *options, struct hsm **ret, struct error *error)
{
	CLEANUP(hsm_closep) struct hsm *hsm = calloc(1, sizeof(*hsm));
	int r;

	if (!hsm)
		return error_set(error, -ENOMEM, "cannot open the PKCS#11 token: %m");
	r = module_load(hsm, options->module, error);
	if (!hsm->call || (options->create_token && (r = token_create(hsm, options, error)) < 0) ||
	    (r = session_open(hsm, options, CKU_USER, error)) < 0 ||
	    (r = key_find(hsm, options, error)) < 0 ||
	    (r = key_check(hsm, options->key, error)) < 0)
		return r;
	ERR_clear_error();
	*ret = TAKE_PTR(hsm);
	return 0;
}

void hsm_close(struct hsm *hsm)
{
	if (hsm && hsm->call)
		hsm->call->C_Finalize(NULL);
	free(hsm);
}

bool hsm_is_logged_in(const struct hsm *hsm)
{
	CK_SESSION_INFO info;

	return hsm->call->C_GetSessionInfo(hsm->session, &info) == CKR_OK &&
	       (info.state == CKS_RO_USER_FUNCTIONS || info.state == CKS_RW_USER_FUNCTIONS);
}

static CK_GCM_PARAMS gcm_parameters(const uint8_t *iv, const char *binding)
{
	return (CK_GCM_PARAMS){ (CK_BYTE *)iv,      HSM_IV_SIZE,     8UL * HSM_IV_SIZE,
				(CK_BYTE *)binding, strlen(binding), 128 };
}

int hsm_wrap(struct hsm *hsm, const char *binding, const uint8_t secret[static KEY_SIZE],
	     uint8_t ret[static HSM_WRAPPED_SIZE], struct error *error)
{
	CK_GCM_PARAMS parameters = gcm_parameters(ret, binding);
	CK_MECHANISM gcm = { CKM_AES_GCM, &parameters, sizeof(parameters) };
	CK_ULONG len = HSM_WRAPPED_SIZE - HSM_IV_SIZE;
	uint8_t again[KEY_SIZE];
	CK_RV result;
	bool same;

	if (RAND_bytes(ret, HSM_IV_SIZE) <= 0)
		return error_set(error, -EIO, "cannot wrap the key: no random numbers");
	if ((result = hsm->call->C_EncryptInit(hsm->session, &gcm, hsm->key)) ||
	    (result = hsm->call->C_Encrypt(hsm->session, (CK_BYTE *)secret, KEY_SIZE,
					   ret + HSM_IV_SIZE, &len)))
		return fail(error, "wrap the key", result);

	/* Tokens differ over GCM's IV. Find out now, and not when the key is needed. */
	same = len == HSM_WRAPPED_SIZE - HSM_IV_SIZE &&
	       hsm_unwrap(hsm, binding, ret, again, error) == 0 &&
	       memcmp(again, secret, KEY_SIZE) == 0;
	explicit_bzero(again, sizeof(again));
	return same ? 0 : error_set(error, -EIO, "the token cannot unwrap what it has wrapped");
}

int hsm_unwrap(struct hsm *hsm, const char *binding, const uint8_t wrapped[static HSM_WRAPPED_SIZE],
	       uint8_t ret[static KEY_SIZE], struct error *error)
{
	CK_GCM_PARAMS parameters = gcm_parameters(wrapped, binding);
	CK_MECHANISM gcm = { CKM_AES_GCM, &parameters, sizeof(parameters) };
	uint8_t plain[HSM_WRAPPED_SIZE]; /* some modules want room for the tag too */
	CK_ULONG len = sizeof(plain);
	CK_RV result = hsm->call->C_DecryptInit(hsm->session, &gcm, hsm->key);

	if (result != CKR_OK)
		return fail(error, "unwrap the key", result);
	result = hsm->call->C_Decrypt(hsm->session, (CK_BYTE *)wrapped + HSM_IV_SIZE,
				      HSM_WRAPPED_SIZE - HSM_IV_SIZE, plain, &len);
	if (result == CKR_OK && len == KEY_SIZE)
		memcpy(ret, plain, KEY_SIZE);
	explicit_bzero(plain, sizeof(plain));
	if (result != CKR_OK || len != KEY_SIZE)
		return fail(error, "unwrap the key, which may have been altered or moved", result);
	return 0;
}
