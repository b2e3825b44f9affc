#include "attest/collateral/store.h"

#include <ctype.h>
#include <limits.h>
#include <openssl/sha.h>
#include <openssl/x509.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "attest/evidence/evidence.h"
#include "base/text.h"

#define VERSION_LINE "gpuguard-collateral 1\n"
#define SERIAL_SIZE_MAX 32

struct hex {
	char text[129];
};

static struct hex hex_of(const uint8_t *data, size_t len)
{
	struct hex hex = {};

	text_hex(data, len, hex.text);
	return hex;
}

/* Parts of names come from evidence, and must not lead out of their folder. */
static bool is_word(const char *text)
{
	for (const char *c = text; *c; c++)
		if (!isalnum((unsigned char)*c) && !strchr("_.-", *c))
			return false;
	return isalnum((unsigned char)*text);
}

__attribute__((format(printf, 2, 3))) static struct collateral_name name_of(bool valid,
									    const char *format, ...)
{
	struct collateral_name name;
	va_list arguments;
	int len;

	va_start(arguments, format);
	len = vsnprintf(name.path, sizeof(name.path), format, arguments);
	va_end(arguments);
	return valid && len < (int)sizeof(name.path) ? name : (struct collateral_name){};
}

static struct collateral_name amd_name(const char *product, const char *signer, const char *file)
{
	struct collateral_name name =
		name_of(is_word(product) && is_word(signer), "amd/%s/%s/%s", product, signer, file);

	for (char *c = name.path; *c; c++)
		*c = (char)tolower(*c);
	return name;
}

struct collateral_name collateral_amd_chain(const char *product, const char *signer)
{
	return amd_name(product, signer, "chain.pem");
}

struct collateral_name collateral_amd_crl(const char *product, const char *signer)
{
	return amd_name(product, signer, "crl.der");
}

struct collateral_name collateral_amd_vcek(const char *product, const uint8_t chip_id[64],
					   const uint8_t tcb[8])
{
	const struct hex id = hex_of(chip_id, strcasecmp(product, "turin") == 0 ? 8 : 64);

	return amd_name(product, "vcek",
			name_of(true, "%s-%s.der", id.text, hex_of(tcb, 8).text).path);
}

struct collateral_name collateral_intel_tcb_info(const uint8_t fmspc[6])
{
	return name_of(true, "intel/tcb_info/%s.json", hex_of(fmspc, 6).text);
}

struct collateral_name collateral_intel_qe_identity(void)
{
	return (struct collateral_name){ "intel/qe_identity.json" };
}

struct collateral_name collateral_intel_tcb_chain(void)
{
	return (struct collateral_name){ "intel/tcb_chain.pem" };
}

struct collateral_name collateral_intel_pck_crl(const char *ca)
{
	return name_of(is_word(ca), "intel/pck_crl/%s.der", ca);
}

struct collateral_name collateral_intel_root_crl(void)
{
	return (struct collateral_name){ "intel/root_crl.der" };
}

struct collateral_name collateral_nvidia_rim(const char *id)
{
	return name_of(is_word(id), "nvidia/rim/%s.xml", id);
}

/*
 * Not by fingerprint: anyone can turn an ECDSA signature into another valid one, and a revoked
 * certificate would then have a name that the store does not know.
 */
struct collateral_name collateral_nvidia_ocsp(const X509 *certificate)
{
	const ASN1_INTEGER *serial = X509_get0_serialNumber(certificate);
	uint8_t issuer[SHA256_DIGEST_LENGTH];

	if (serial->length > SERIAL_SIZE_MAX ||
	    !X509_NAME_digest(X509_get_issuer_name(certificate), EVP_sha256(), issuer, NULL))
		return (struct collateral_name){};
	return name_of(true, "nvidia/ocsp/%s-%s.der", hex_of(issuer, sizeof(issuer)).text,
		       hex_of(serial->data, serial->length).text);
}

static int path_of(const char *store, const char *name, char path[PATH_MAX], struct error *error)
{
	if (snprintf(path, PATH_MAX, "%s/%s", store, name) >= PATH_MAX)
		return error_set(error, -ENAMETOOLONG, "cannot use the collateral store: %m");
	return 0;
}

static int file_get(const char *store, const char *name, struct bytes *ret, struct error *error)
{
	char path[PATH_MAX];

	return path_of(store, name, path, error)
		       ?: bytes_read(path, EVIDENCE_FILE_SIZE_MAX, ret, error);
}

int collateral_check(const char *store, struct error *error)
{
	cleanup_bytes struct bytes version = {};
	int r = file_get(store, "version", &version, error);

	if (r == -ENOENT)
		return error_set(error, -EINVAL,
				 "%s is not a collateral store: it has no file \"version\"", store);
	if (r == 0 && strcmp((const char *)version.data, VERSION_LINE) != 0)
		return error_set(
			error, -EINVAL,
			"%s is not a collateral store of layout 1, which this release reads",
			store);
	return r;
}

int collateral_get(const char *store, struct collateral_name name, struct bytes *ret,
		   struct error *error)
{
	if (!store || !name.path[0])
		return error_set(error, -ENOENT, "no collateral store has such a file");
	return collateral_check(store, error) ?: file_get(store, name.path, ret, error);
}

int collateral_create(const char *store, struct error *error)
{
	const struct bytes version = { (const uint8_t *)VERSION_LINE, strlen(VERSION_LINE) };
	cleanup_closedir DIR *folder = NULL;

	if ((mkdir(store, 0755) < 0 && errno != EEXIST) || !(folder = opendir(store)))
		return error_set(error, -errno, "cannot make the collateral store %s: %m", store);
	/* A new volume has lost+found, and an interrupted start leaves a draft of the version. */
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.' && strcmp(entry->d_name, "lost+found") != 0 &&
		    strncmp(entry->d_name, "version.", strlen("version.")) != 0)
			return collateral_check(store, error);
	return collateral_put(store, (struct collateral_name){ "version" }, version, error);
}

int collateral_put(const char *store, struct collateral_name name, struct bytes bytes,
		   struct error *error)
{
	char path[PATH_MAX];
	int r = path_of(store, name.path, path, error);

	if (r < 0)
		return r;
	if (!name.path[0])
		return error_set(error, -EINVAL, "the evidence gives no valid name for the file");
	for (char *slash = path + strlen(store); (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		if (mkdir(path, 0755) < 0 && errno != EEXIST)
			return error_set(error, -errno, "cannot make %s: %m", path);
	}
	return bytes_write(path, bytes, 0644, error);
}
