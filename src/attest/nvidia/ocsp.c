#include "attest/nvidia/ocsp.h"

#include <openssl/x509v3.h>
#include <string.h>
#include <sys/param.h>

#define ANSWER_SIZE_MAX (16 << 10)
#define NONCE_SIZE 32
#define CLOCK_SKEW_S 300
#define LIFE_WITHOUT_NEXT_UPDATE_S 86400

DEFINE_CLEANUP(OCSP_RESPONSE *, OCSP_RESPONSE_free)
DEFINE_CLEANUP(OCSP_REQUEST *, OCSP_REQUEST_free)
DEFINE_CLEANUP(OCSP_CERTID *, OCSP_CERTID_free)

/* OpenSSL checks the signature over its own encoding of what it read, and it reads loosely. */
static bool is_der(OCSP_BASICRESP *answer, struct bytes der)
{
	CLEANUP(OCSP_RESPONSE_freep)
	OCSP_RESPONSE *again = OCSP_response_create(OCSP_RESPONSE_STATUS_SUCCESSFUL, answer);
	uint8_t *encoded = NULL;
	const int len = again ? i2d_OCSP_RESPONSE(again, &encoded) : -1;
	const bool same = len > 0 && (size_t)len == der.len && memcmp(encoded, der.data, len) == 0;

	OPENSSL_free(encoded);
	return same;
}

int ocsp_read(struct bytes file, OCSP_BASICRESP **ret, struct error *error)
{
	CLEANUP(OCSP_RESPONSE_freep) OCSP_RESPONSE *response = NULL;
	cleanup_ocsp OCSP_BASICRESP *answer = NULL;
	cleanup_bytes struct bytes der = {};
	const uint8_t *at;
	X509 *signer;

	if (file.len > ANSWER_SIZE_MAX)
		return error_set(error, -EFBIG, "it is larger than the limit of %d bytes",
				 ANSWER_SIZE_MAX);
	if (x509_unwrap_der(file, &der) < 0 || !(at = der.data) ||
	    !(response = d2i_OCSP_RESPONSE(NULL, &at, (long)der.len)))
		return error_set(error, -EINVAL, "it is not an OCSP answer");
	answer = OCSP_response_get1_basic(response);
	if (!answer && OCSP_response_status(response) != OCSP_RESPONSE_STATUS_SUCCESSFUL)
		return error_set(error, -ENODATA, "the responder said \"%s\"",
				 OCSP_response_status_str(OCSP_response_status(response)));
	if (!answer || !is_der(answer, der))
		return error_set(error, -EINVAL, "it is not a basic OCSP answer in DER");
	if (OCSP_resp_get0_signer(answer, &signer, NULL) == 1 &&
	    OCSP_basic_verify(answer, NULL, NULL, OCSP_NOVERIFY) != 1)
		return error_set(error, -EBADMSG, "its signature is wrong");
	*ret = TAKE_PTR(answer);
	return 0;
}

static bool is_about(const OCSP_SINGLERESP *single, const X509 *cert, const X509 *issuer)
{
	OCSP_CERTID *id = (OCSP_CERTID *)OCSP_SINGLERESP_get0_id(single);
	CLEANUP(OCSP_CERTID_freep) OCSP_CERTID *wanted = NULL;
	ASN1_OBJECT *algorithm;
	ASN1_INTEGER *serial;
	const EVP_MD *digest;

	OCSP_id_get0_info(NULL, &algorithm, NULL, &serial, id);
	if (ASN1_INTEGER_cmp(serial, X509_get0_serialNumber(cert)) != 0)
		return false;
	digest = EVP_get_digestbyobj(algorithm);
	wanted = digest ? OCSP_cert_to_id(digest, cert, issuer) : NULL;
	return wanted && OCSP_id_cmp(id, wanted) == 0;
}

/* The issuer itself, or a responder that it has appointed; else NULL. */
static X509 *signer_of(OCSP_BASICRESP *answer, X509 *issuer)
{
	cleanup_x509_list x509_list *issuers = sk_X509_new_null();
	X509 *signer;

	if (!X509_add_cert(issuers, issuer, X509_ADD_FLAG_UP_REF) ||
	    OCSP_resp_get0_signer(answer, &signer, issuers) != 1)
		return NULL;
	if (signer == issuer)
		return OCSP_basic_verify(answer, issuers, NULL, OCSP_NOVERIFY) == 1 ? issuer : NULL;
	/* ocsp_read() has checked the signature of a signer that came with the answer. */
	if (X509_get_extension_flags(signer) & EXFLAG_XKUSAGE &&
	    X509_get_extended_key_usage(signer) & XKU_OCSP_SIGN &&
	    X509_check_issued(issuer, signer) == X509_V_OK &&
	    X509_verify(signer, X509_get0_pubkey(issuer)) == 1)
		return signer;
	return NULL;
}

int ocsp_status(OCSP_BASICRESP *answer, X509 *cert, X509 *issuer, struct ocsp_status *ret,
		struct error *error)
{
	ASN1_GENERALIZEDTIME *revoked = NULL, *this_update = NULL, *next_update = NULL;
	OCSP_SINGLERESP *single = NULL;
	const X509 *signer;

	for (int i = 0; !single && i < OCSP_resp_count(answer); i++)
		if (is_about(OCSP_resp_get0(answer, i), cert, issuer))
			single = OCSP_resp_get0(answer, i);
	if (!single)
		return error_set(error, -ENOENT, "it is about another certificate");
	signer = signer_of(answer, issuer);
	if (!signer)
		return error_set(error, -EPERM, "it is not signed by \"%s\" or by its responder",
				 x509_common_name(issuer).text);

	ret->reason = OCSP_REVOKED_STATUS_UNSPECIFIED;
	ret->status =
		OCSP_single_get0_status(single, &ret->reason, &revoked, &this_update, &next_update);
	ret->revoked = x509_time(revoked);
	ret->from = MAX(x509_time(this_update), x509_time(X509_get0_notBefore(signer)));
	ret->until = next_update ? x509_time(next_update)
				 : x509_time(this_update) + LIFE_WITHOUT_NEXT_UPDATE_S;
	ret->until = MIN(ret->until, x509_time(X509_get0_notAfter(signer)));
	return 0;
}

bool ocsp_is_fresh(const struct ocsp_status *status, time_t at)
{
	return status->from - CLOCK_SKEW_S <= at && at <= status->until;
}

OCSP_REQUEST *ocsp_request_new(const X509 *cert, const X509 *issuer)
{
	CLEANUP(OCSP_REQUEST_freep) OCSP_REQUEST *request = OCSP_REQUEST_new();
	CLEANUP(OCSP_CERTID_freep) OCSP_CERTID *id = OCSP_cert_to_id(EVP_sha384(), cert, issuer);

	if (!request || !id || !OCSP_request_add0_id(request, id))
		return NULL;
	id = NULL;
	return OCSP_request_add1_nonce(request, NULL, NONCE_SIZE) ? TAKE_PTR(request) : NULL;
}
