/* OCSP, judged at a given time: OpenSSL's own check of freshness reads the clock. */
#pragma once

#include <openssl/ocsp.h>

#include "attest/verify/x509.h"

DEFINE_CLEANUP(OCSP_BASICRESP *, OCSP_BASICRESP_free)
#define cleanup_ocsp CLEANUP(OCSP_BASICRESP_freep)

struct ocsp_status {
	int status, reason; /* V_OCSP_CERTSTATUS_*, and OCSP_REVOKED_STATUS_* */
	time_t revoked;
	time_t from, until; /* when the answer and its responder are both valid */
};

/*
 * DER, also as hex or base64. Refuses an answer that its own responder did not sign, whomever it
 * is about. -ENODATA if the responder gave only an error.
 */
int ocsp_read(struct bytes file, OCSP_BASICRESP **ret, struct error *error);

/* -ENOENT if the answer is not about this certificate; -EPERM unless its issuer stands behind it.
 */
int ocsp_status(OCSP_BASICRESP *answer, X509 *cert, X509 *issuer, struct ocsp_status *ret,
		struct error *error);

bool ocsp_is_fresh(const struct ocsp_status *status, time_t at);

/* With a new nonce. NULL if out of memory. */
OCSP_REQUEST *ocsp_request_new(const X509 *cert, const X509 *issuer);
