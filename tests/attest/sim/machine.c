#include "machine.h"

#include <limits.h>
#include <openssl/ec.h>
#include <openssl/pem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void machine_fail(const char *what)
{
	fprintf(stderr, "simulated hardware: %s: %m\n", what);
	abort();
}

static FILE *machine_open(const char *folder, const char *name)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s/%s", getenv("SIM") ?: "$SIM", folder, name);
	file = fopen(path, "re");
	if (!file)
		machine_fail(path);
	return file;
}

void machine_read(const char *folder, const char *name, struct blob *ret)
{
	FILE *file = machine_open(folder, name);

	memset(ret, 0, sizeof(*ret));
	ret->len = fread(ret->data, 1, sizeof(ret->data) - 1, file);
	fclose(file);
}

/* Read each time, so that a test can change the machine under a running program. */
static bool switch_find(const char *name, int *number)
{
	const size_t len = strlen(name);
	const char *given = getenv("SIM_SWITCHES");
	struct blob text;
	char *rest = (char *)text.data;

	if (given)
		snprintf(rest, sizeof(text.data), "%s", given);
	else
		machine_read(".", "switches", &text);
	for (const char *word; (word = strsep(&rest, " \n"));) {
		if (strncmp(word, name, len) != 0 || word[len] != (number ? '=' : '\0'))
			continue;
		if (number)
			*number = (int)strtol(word + len + 1, NULL, 10);
		return true;
	}
	return false;
}

bool machine_has(const char *word)
{
	return switch_find(word, NULL);
}

int machine_number(const char *name, int otherwise)
{
	switch_find(name, &otherwise);
	return otherwise;
}

void machine_sign(const char *folder, const uint8_t *data, size_t len, int size, uint8_t *ret)
{
	FILE *file = machine_open(folder, "key.pem");
	EVP_PKEY *key = PEM_read_PrivateKey(file, NULL, NULL, NULL);
	EVP_MD_CTX *context = EVP_MD_CTX_new();
	uint8_t der[128];
	const uint8_t *at = der;
	size_t der_len = sizeof(der);
	ECDSA_SIG *signature;

	if (!EVP_DigestSignInit(context, NULL, size == 32 ? EVP_sha256() : EVP_sha384(), NULL,
				key) ||
	    !EVP_DigestSign(context, der, &der_len, data, len))
		machine_fail("cannot sign");
	signature = d2i_ECDSA_SIG(NULL, &at, (long)der_len);
	BN_bn2binpad(ECDSA_SIG_get0_r(signature), ret, size);
	BN_bn2binpad(ECDSA_SIG_get0_s(signature), ret + size, size);
	ECDSA_SIG_free(signature);
	EVP_MD_CTX_free(context);
	EVP_PKEY_free(key);
	fclose(file);
}
