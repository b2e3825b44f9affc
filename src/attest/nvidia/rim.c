#include "attest/nvidia/rim.h"

#include <openssl/x509v3.h>
#include <string.h>
#include <sys/param.h>

#include "attest/nvidia/xmldsig.h"

#define NVDEC0_OFF 0x55
#define NVDEC0_INDEX 35

/* -1 unless it is a decimal number. */
static long attribute_number(const xmlNode *node, const char *name)
{
	cleanup_free char *text = (char *)xmlGetNoNsProp(node, BAD_CAST name);

	if (!text || !*text || strlen(text) > 6 || text[strspn(text, "0123456789")])
		return -1;
	return strtol(text, NULL, 10);
}

static int alternatives_read(const xmlNode *node, long index, json_t *allowed, struct error *error)
{
	const long count = attribute_number(node, "alternatives");

	if (count < 1 || count > RIM_ALTERNATIVES_MAX)
		return error_set(error, -EINVAL, "index %ld must have 1 to %d alternatives", index,
				 RIM_ALTERNATIVES_MAX);
	for (int i = 0; i < count; i++) {
		cleanup_bytes struct bytes hash = {};
		cleanup_free char *text = NULL;
		char name[16];

		snprintf(name, sizeof(name), "Hash%d", i);
		text = (char *)xmlGetProp(node, BAD_CAST name); /* in its algorithm's namespace */
		if (!text || bytes_decode(text, strlen(text), ENCODING_HEX, &hash) < 0 || !hash.len)
			return error_set(error, -EINVAL, "index %ld has no %s in hex", index, name);
		if (json_array_append_new(allowed, bytes_encode(hash.data, hash.len, ENCODING_HEX)))
			return error_set(error, -ENOMEM, "%m");
	}
	return 0;
}

static int resource_read(const xmlNode *node, struct rim *rim, struct error *error)
{
	cleanup_free xmlChar *active = xmlGetNoNsProp(node, BAD_CAST "active");
	const long index = attribute_number(node, "index");

	if (xmlStrcasecmp(active, BAD_CAST "False") == 0)
		return 0;
	if (xmlStrcasecmp(active, BAD_CAST "True") != 0)
		return error_set(error, -EINVAL, "index %ld is neither active nor inactive", index);
	if (index < 0 || index >= SPDM_BLOCKS_MAX || rim->allowed[index])
		return error_set(error, -EINVAL, "index %ld is out of range or repeated", index);
	rim->allowed[index] = json_array();
	rim->active++;
	return alternatives_read(node, index, rim->allowed[index], error);
}

/* Looks only at the root's own children, since what lies within the signature is not signed. */
static int content_read(xmlDoc *document, struct rim *rim, struct error *error)
{
	xmlNode *root = xmlDocGetRootElement(document);
	xmlNode *meta = xmldsig_child(root, "Meta"), *payload = xmldsig_child(root, "Payload");
	cleanup_free xmlChar *version = xmlGetNoNsProp(meta, BAD_CAST "colloquialVersion");
	int r;

	if (!version || !payload || !xmlStrEqual(root->name, BAD_CAST "SoftwareIdentity"))
		return error_set(error, -EINVAL,
				 "it is not a SoftwareIdentity with one version and one payload");
	if (snprintf(rim->version, sizeof(rim->version), "%s", version) >=
	    (int)sizeof(rim->version))
		return error_set(error, -EINVAL,
				 "its version is longer than the limit of %zu bytes",
				 sizeof(rim->version) - 1);
	for (xmlNode *node = xmlFirstElementChild(payload); node;
	     node = xmlNextElementSibling(node))
		if (xmlStrEqual(node->name, BAD_CAST "Resource") &&
		    (r = resource_read(node, rim, error)) < 0)
			return r;
	return rim->active ? 0 : error_set(error, -EINVAL, "it has no active measurement");
}

int rim_parse(struct bytes xml, struct rim *ret, struct error *error)
{
	cleanup_xml xmlDoc *document = NULL;

	return xmldsig_parse(xml, &document, error) ?: content_read(document, ret, error);
}

int rim_unwrap(struct bytes file, struct bytes *ret, struct error *error)
{
	cleanup_json json_t *answer = json_loadb((const char *)file.data, file.len, 0, NULL);
	const char *text = json_text_at(answer, "rim");

	if (!answer)
		return x509_unwrap(file, ret) < 0 ? error_set(error, -EINVAL, "cannot decode it")
						  : 0;
	if (!*text || bytes_decode(text, strlen(text), ENCODING_BASE64, ret) < 0)
		return error_set(error, -EINVAL, "it is JSON with no \"rim\" in base64");
	return 0;
}

int rim_load(struct bytes file, const struct verify_context *context, struct rim *ret,
	     struct error *error)
{
	cleanup_x509_list x509_list *pool = NULL, *chain = NULL;
	cleanup_bytes struct bytes xml = {};
	cleanup_xml xmlDoc *document = NULL;
	X509 *signer;
	int r;

	if ((r = rim_unwrap(file, &xml, error)) < 0 ||
	    (r = xmldsig_parse(xml, &document, error)) < 0 ||
	    (r = xmldsig_certificates(document, &pool, error)) < 0)
		return r;
	signer = x509_list_leaf(pool);
	r = x509_chain_verify(signer, pool, ROOT_NVIDIA_RIM, context, &chain, error);
	if (r < 0)
		return r;
	/* A responder's key is under the same root, and is always online. */
	if (X509_get_extension_flags(signer) & EXFLAG_XKUSAGE &&
	    X509_get_extended_key_usage(signer) & XKU_OCSP_SIGN)
		return error_set(error, -EPERM, "its signer is an OCSP responder");
	r = xmldsig_verify(document, X509_get0_pubkey(signer), error)
		    ?: content_read(document, ret, error);
	if (r < 0)
		return r;
	ret->until = INT64_MAX;
	for (int i = 0; i < sk_X509_num(chain); i++) {
		const X509 *cert = sk_X509_value(chain, i);

		ret->from = MAX(ret->from, x509_time(X509_get0_notBefore(cert)));
		ret->until = MIN(ret->until, x509_time(X509_get0_notAfter(cert)));
	}
	ret->chain = TAKE_PTR(chain);
	return 0;
}

static bool is_allowed(const json_t *allowed, struct bytes measurement)
{
	cleanup_json json_t *hex = bytes_encode(measurement.data, measurement.len, ENCODING_HEX);

	return hex && reference_allows(allowed, json_string_value(hex));
}

json_t *rim_mismatches(const struct rim *rim, const struct device *device)
{
	const struct bytes nvdec0 = device->report.fields[FIELD_NVDEC0];
	/* A video decoder that is off has no firmware to measure. */
	const bool nvdec0_off = nvdec0.len == 1 && nvdec0.data[0] == NVDEC0_OFF;
	cleanup_json json_t *indexes = json_array();

	for (int i = 0; i < SPDM_BLOCKS_MAX; i++)
		if (rim->allowed[i] && !(i == NVDEC0_INDEX && nvdec0_off) &&
		    !is_allowed(rim->allowed[i], device->report.measurements[i]) &&
		    json_array_append_new(indexes, json_integer(i)) < 0)
			return NULL;
	return TAKE_PTR(indexes);
}

void rim_done(struct rim *rim)
{
	for (size_t i = 0; i < SPDM_BLOCKS_MAX; i++)
		json_decref(rim->allowed[i]);
	x509_list_freep(&rim->chain);
	*rim = (struct rim){};
}
