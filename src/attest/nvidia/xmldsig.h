/* XML as NVIDIA signs it, and in no other form. */
#pragma once

#include <libxml/tree.h>

#include "attest/verify/x509.h"

#define XMLDSIG_SIZE_MAX (256 << 10)

DEFINE_CLEANUP(xmlDoc *, xmlFreeDoc)
#define cleanup_xml CLEANUP(xmlFreeDocp)

/* Refuses a DTD. */
int xmldsig_parse(struct bytes text, xmlDoc **ret, struct error *error);

/* NULL unless the parent, which may be NULL, has exactly one child element of this local name. */
xmlNode *xmldsig_child(xmlNode *parent, const char *name);

/* The certificates that the signature names, which nothing has checked. */
int xmldsig_certificates(xmlDoc *document, x509_list **list, struct error *error);

/* Whether this key signs all of the document that is outside its Signature element. */
int xmldsig_verify(xmlDoc *document, EVP_PKEY *key, struct error *error);
