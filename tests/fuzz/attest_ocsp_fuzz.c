#include "attest/nvidia/device.h"
#include "attest/nvidia/ocsp.h"

/* The input is a certificate, its issuer and an answer, each as DER. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *end = data + size;
	cleanup_x509 X509 *cert = d2i_X509(NULL, &data, end - data);
	cleanup_x509 X509 *issuer = d2i_X509(NULL, &data, end - data);
	cleanup_ocsp OCSP_BASICRESP *answer = NULL;
	struct ocsp_status status;
	struct error error;

	if (cert) {
		const struct bytes fwid = fwid_of_certificate(cert);

		json_decref(bytes_encode(fwid.data, fwid.len, ENCODING_HEX));
	}
	if (ocsp_read((struct bytes){ data, end - data }, &answer, &error) == 0 && cert && issuer)
		ocsp_status(answer, cert, issuer, &status, &error);
	return 0;
}
