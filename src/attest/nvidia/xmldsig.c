#include "attest/nvidia/xmldsig.h"

#include <libxml/parser.h>
#include <pthread.h>
#include <string.h>
#include <xmlsec/xmlsec.h>

#include <xmlsec/errors.h>
#include <xmlsec/openssl/crypto.h>
#include <xmlsec/openssl/evp.h>
#include <xmlsec/xmldsig.h>

/* libxml2 takes quadratic time over each of these. */
#define TAGS_MAX 1024
#define ATTRIBUTES_MAX 128
#define NAMESPACES_MAX 128

#define DSIG "http://www.w3.org/2000/09/xmldsig#"
#define DSIG_MORE "http://www.w3.org/2001/04/xmldsig-more#"
#define C14N_1_1 "http://www.w3.org/2006/12/xml-c14n11"

DEFINE_CLEANUP(xmlParserCtxt *, xmlFreeParserCtxt)
DEFINE_CLEANUP(xmlSecDSigCtx *, xmlSecDSigCtxDestroy)

/* Every element of the signature, in the document's order. */
static const struct element {
	int depth;
	const char *name, *attribute, *value;
} shape[] = {
	{ 0, "Signature", NULL, NULL },
	{ 1, "SignedInfo", NULL, NULL },
	{ 2, "CanonicalizationMethod", "Algorithm", C14N_1_1 },
	{ 2, "SignatureMethod", "Algorithm", DSIG_MORE "ecdsa-sha384" },
	{ 2, "Reference", "URI", "" },
	{ 3, "Transforms", NULL, NULL },
	{ 4, "Transform", "Algorithm", DSIG "enveloped-signature" },
	{ 4, "Transform", "Algorithm", C14N_1_1 },
	{ 3, "DigestMethod", "Algorithm", DSIG_MORE "sha384" },
	{ 3, "DigestValue", NULL, NULL },
	{ 1, "SignatureValue", NULL, NULL },
	{ 1, "KeyInfo", NULL, NULL },
	{ 2, "X509Data", NULL, NULL },
	{ 3, "X509Certificate", NULL, NULL }, /* one or more */
};

static bool library_ready;

static void library_hush(void *context, const char *format, ...)
{
	(void)context;
	(void)format;
}

static void library_start(void)
{
	xmlInitParser();
	library_ready = xmlSecInit() == 0 && xmlSecCheckVersion() == 1 && xmlSecOpenSSLInit() == 0;
}

static int library_use(struct error *error)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, library_start);
	/* Both libraries would quote the document on standard error. This is set per thread. */
	xmlSetGenericErrorFunc(NULL, library_hush);
	return library_ready ? 0 : error_set(error, -ELIBBAD, "cannot start xmlsec");
}

static bool starts_with(struct bytes text, size_t at, const char *word)
{
	return text.len - at >= strlen(word) && memcmp(text.data + at, word, strlen(word)) == 0;
}

/* Before libxml2 sees it. The parser is held to UTF-8, so it reads the same characters. */
static int text_screen(struct bytes text, struct error *error)
{
	size_t tags = 0, attributes = 0, namespaces = 0;

	if (text.len > XMLDSIG_SIZE_MAX)
		return error_set(error, -EFBIG, "it is larger than the limit of %d bytes",
				 XMLDSIG_SIZE_MAX);
	if (!text.len || memchr(text.data, 0, text.len) || !memchr(text.data, '<', text.len))
		return error_set(error, -EINVAL, "it is not XML in UTF-8");
	for (size_t i = 0; i < text.len; i++) {
		if (text.data[i] == '<' && starts_with(text, i, "<!DOCTYPE"))
			return error_set(error, -EINVAL, "it has a DTD");
		tags += text.data[i] == '<';
		attributes = text.data[i] == '<' ? 0 : attributes + (text.data[i] == '=');
		namespaces += text.data[i] == 'x' && starts_with(text, i, "xmlns");
		if (tags > TAGS_MAX || attributes > ATTRIBUTES_MAX || namespaces > NAMESPACES_MAX)
			return error_set(
				error, -E2BIG,
				"it is past the limit of %d tags, %d attributes in a tag or "
				"%d namespaces",
				TAGS_MAX, ATTRIBUTES_MAX, NAMESPACES_MAX);
	}
	return 0;
}

int xmldsig_parse(struct bytes text, xmlDoc **ret, struct error *error)
{
	CLEANUP(xmlFreeParserCtxtp) xmlParserCtxt *parser = NULL;
	cleanup_xml xmlDoc *document = NULL;
	int r = library_use(error) ?: text_screen(text, error);

	if (r < 0)
		return r;
	parser = xmlNewParserCtxt();
	if (!parser)
		return error_set(error, -ENOMEM, "%m");
	document = xmlCtxtReadMemory(parser, (const char *)text.data, (int)text.len, NULL, "UTF-8",
				     XML_PARSE_NONET | XML_PARSE_IGNORE_ENC | XML_PARSE_NOERROR |
					     XML_PARSE_NOWARNING);
	if (!document || !parser->nsWellFormed || document->intSubset) {
		const char *cause = parser->lastError.message ?: "no cause is known";

		return error_set(error, -EINVAL, "it is not well-formed XML: line %d: %.*s",
				 parser->lastError.line, (int)strcspn(cause, "\n"), cause);
	}
	*ret = TAKE_PTR(document);
	return 0;
}

xmlNode *xmldsig_child(xmlNode *parent, const char *name)
{
	xmlNode *found = NULL;

	for (xmlNode *node = xmlFirstElementChild(parent); node;
	     node = xmlNextElementSibling(node)) {
		if (!xmlStrEqual(node->name, BAD_CAST name))
			continue;
		if (found)
			return NULL;
		found = node;
	}
	return found;
}

/* Moves *next past the entries of the shape that this element and those within it match. */
static int shape_match(xmlNode *node, int depth, size_t *next, struct error *error)
{
	const struct element *want = &shape[*next < ARRAY_SIZE(shape) ? (*next)++ : *next - 1];
	cleanup_free xmlChar *value = NULL;
	int r = 0;

	if (depth != want->depth || !xmlStrEqual(node->name, BAD_CAST want->name) || !node->ns ||
	    !xmlStrEqual(node->ns->href, BAD_CAST DSIG))
		return error_set(error, -EINVAL,
				 "the signature has <%.64s> where NVIDIA's has <%s>", node->name,
				 want->name);
	/* With a second attribute, xmlsec might read a namesake from another namespace. */
	if (want->attribute &&
	    (!(value = xmlGetNoNsProp(node, BAD_CAST want->attribute)) ||
	     !xmlStrEqual(value, BAD_CAST want->value) || node->properties->next))
		return error_set(error, -EINVAL, "the signature's <%s> must have only %s=\"%s\"",
				 want->name, want->attribute, want->value);
	for (xmlNode *child = xmlFirstElementChild(node); child && r == 0;
	     child = xmlNextElementSibling(child))
		r = shape_match(child, depth + 1, next, error);
	return r;
}

static int signature_find(xmlDoc *document, xmlNode **ret, struct error *error)
{
	size_t next = 0;
	int r;

	*ret = xmldsig_child(xmlDocGetRootElement(document), "Signature");
	if (!*ret)
		return error_set(error, -EINVAL, "it has no signature, or several");
	r = shape_match(*ret, 0, &next, error);
	if (r == 0 && next < ARRAY_SIZE(shape))
		return error_set(error, -EINVAL, "the signature has no <%s>", shape[next].name);
	return r;
}

int xmldsig_certificates(xmlDoc *document, x509_list **list, struct error *error)
{
	xmlNode *signature, *node;
	int r = signature_find(document, &signature, error);

	if (r < 0)
		return r;
	node = xmlFirstElementChild(xmldsig_child(xmldsig_child(signature, "KeyInfo"), "X509Data"));
	for (size_t count = 1; node && r == 0; node = xmlNextElementSibling(node), count++) {
		cleanup_free xmlChar *text = xmlNodeGetContent(node);

		if (count > X509_CERTS_MAX)
			return error_set(error, -E2BIG,
					 "it has more than the limit of %d certificates",
					 X509_CERTS_MAX);
		r = x509_list_read((struct bytes){ text, xmlStrlen(text) }, list, error);
	}
	return r;
}

/* With a key of its own, xmlsec does not read KeyInfo. */
static bool key_give(xmlSecDSigCtx *context, EVP_PKEY *key)
{
	xmlSecKeyData *data;

	context->signKey = xmlSecKeyCreate();
	if (!context->signKey || !key || !EVP_PKEY_is_a(key, "EC") || !EVP_PKEY_up_ref(key))
		return false;
	data = xmlSecOpenSSLEvpKeyAdopt(key);
	if (!data) {
		EVP_PKEY_free(key);
		return false;
	}
	if (xmlSecKeySetValue(context->signKey, data) == 0)
		return true;
	xmlSecKeyDataDestroy(data);
	return false;
}

int xmldsig_verify(xmlDoc *document, EVP_PKEY *key, struct error *error)
{
	CLEANUP(xmlSecDSigCtxDestroyp) xmlSecDSigCtx *context = xmlSecDSigCtxCreate(NULL);
	xmlNode *signature;
	int r = signature_find(document, &signature, error);

	if (r < 0)
		return r;
	if (!context || !key_give(context, key))
		return error_set(error, -EINVAL, "the signer's key is not usable for ECDSA");
	context->enabledReferenceUris = xmlSecTransformUriTypeEmpty;
	if (xmlSecDSigCtxVerify(context, signature) < 0 ||
	    context->status != xmlSecDSigStatusSucceeded)
		return error_set(error, -EBADMSG, "the signature does not match the document");
	return 0;
}
