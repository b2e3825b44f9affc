#include <openssl/asn1.h>

#include "attest/nvidia/device.h"

#define OID_COMPOSITE_ID "2.23.133.5.4.1" /* Hopper and NVSwitch */
#define OID_TCB_INFO "2.23.133.5.4.1.1"   /* Blackwell */
#define TAG_FWIDS 6

/* The content of the element with this tag that follows "skip" others with it. */
static struct bytes der_find(struct bytes der, int class, int tag, int skip)
{
	const uint8_t *at = der.data;

	for (long left = (long)der.len, len; left > 0; at += len, left = der.data + der.len - at) {
		int its_tag, its_class;

		/* 0x80 is an error, and 1 an indefinite length. */
		if (ASN1_get_object(&at, &len, &its_tag, &its_class, left) & 0x81)
			break;
		if (its_class == class && its_tag == tag && skip-- == 0)
			return (struct bytes){ at, len };
	}
	return (struct bytes){};
}

static struct bytes der_sequence(struct bytes der, int skip)
{
	return der_find(der, V_ASN1_UNIVERSAL, V_ASN1_SEQUENCE, skip);
}

struct bytes fwid_of_certificate(const X509 *leaf)
{
	const struct bytes info = der_sequence(x509_extension(leaf, OID_TCB_INFO), 0);
	const struct bytes id = der_sequence(x509_extension(leaf, OID_COMPOSITE_ID), 0);
	/* The first of a list, or what follows the version and the public key. */
	const struct bytes fwid =
		info.data ? der_sequence(der_find(info, V_ASN1_CONTEXT_SPECIFIC, TAG_FWIDS, 0), 0)
			  : der_sequence(id, 1);

	return der_find(fwid, V_ASN1_UNIVERSAL, V_ASN1_OCTET_STRING, 0);
}
