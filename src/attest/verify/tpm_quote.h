/* A TPM 2.0 quote of the PCR that the guard extends. */
#pragma once

#include "attest/verify/verify.h"

/* These point into what was parsed. */
struct tpm_quote {
	struct bytes qualifying_data, pcr_digest;
	int pcr;
};

/* A TPMS_ATTEST that quotes one PCR of the SHA-256 bank. */
int tpm_quote_parse(struct bytes bytes, struct tpm_quote *ret, struct error *error);

/* A TPMT_SIGNATURE of ECDSA P-256 over SHA-256, as r and s. */
int tpm_signature_parse(struct bytes bytes, uint8_t ret[64], struct error *error);

/* Rejects unless a listed TPM signed, for this CPU report, that the guard's PCR has this value. */
bool tpm_quote_check(const struct evidence *evidence, const struct reference_guard *guard,
		     const uint8_t value[32], const uint8_t report_data[REPORT_DATA_SIZE],
		     struct appraisal *appraisal);
