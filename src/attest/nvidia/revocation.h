/* Whether a certificate is revoked, by the OCSP answers of the evidence and of the store. */
#pragma once

#include "attest/nvidia/ocsp.h"

/* Starts with only the first two set. */
struct revocation {
	const struct verify_context *context;
	struct appraisal *appraisal;
	size_t count;
	struct {
		const char *file;
		OCSP_BASICRESP *answer;
	} answers[EVIDENCE_FILES_MAX];
	json_t *seen; /* devices share most of their chains, and each certificate is judged once */
};

/* Reads every file named ocsp*, in any folder: an answer says itself what it is about. */
void revocation_load(struct revocation *revocation, const struct evidence *evidence);

/* Judges a verified chain from this position up to, but without, the root. */
void revocation_check(struct revocation *revocation, const x509_list *chain, int first);

void revocation_done(struct revocation *revocation);
#define cleanup_revocation CLEANUP(revocation_done)
