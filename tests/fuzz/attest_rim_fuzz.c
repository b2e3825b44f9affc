#include <assert.h>

#include "attest/nvidia/rim.h"
#include "attest/nvidia/xmldsig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes input = { data, size };
	cleanup_rim struct rim parsed = {}, loaded = {};
	cleanup_x509_list x509_list *list = NULL;
	cleanup_xml xmlDoc *document = NULL;
	struct error error;
	int r;

	if (rim_parse(input, &parsed, &error) == 0)
		assert(parsed.active > 0);
	r = rim_load(input, &(struct verify_context){}, &loaded, &error);
	assert(r < 0 && !loaded.chain);
	/* With the document's own key, since no seed's chain is trusted. */
	if (xmldsig_parse(input, &document, &error) == 0 &&
	    xmldsig_certificates(document, &list, &error) == 0)
		xmldsig_verify(document, X509_get0_pubkey(x509_list_leaf(list)), &error);
	return 0;
}
