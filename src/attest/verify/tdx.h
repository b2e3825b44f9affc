/* An Intel TDX quote, versions 4 and 5. */
#pragma once

#include "attest/verify/eventlog.h"
#include "attest/verify/x509.h"

#define TDX_SVN_COUNT 16

/* These two are of bytes only, so they have no padding. Numbers are little-endian. */
struct tdx_body {
	uint8_t tee_tcb_svn[TDX_SVN_COUNT], mrseam[48], mrsignerseam[48], seam_attributes[8];
	uint8_t td_attributes[8], xfam[8], mrtd[48], mrconfigid[48], mrowner[48], mrownerconfig[48];
	uint8_t rtmr[RTMR_COUNT][RTMR_SIZE], report_data[64];
	uint8_t tee_tcb_svn2[TDX_SVN_COUNT], mrservicetd[48]; /* zero unless the body has type 3 */
};

struct tdx_qe_report {
	uint8_t cpu_svn[16], miscselect[4], reserved0[28], attributes[16], mrenclave[32];
	uint8_t reserved1[32], mrsigner[32], reserved2[96], isvprodid[2], isvsvn[2], reserved3[60];
	uint8_t report_data[64];
};

_Static_assert(sizeof(struct tdx_body) == 648 && sizeof(struct tdx_qe_report) == 384, "sizes");

#define TDX_BODY_1_0 2
#define TDX_BODY_1_5 3

/* Points into the bytes that were parsed. */
struct tdx_quote {
	unsigned int version, body_type;
	struct tdx_body body;
	struct bytes signed_part, signature, attestation_key;
	const struct tdx_qe_report *qe_report;
	struct bytes qe_signature, qe_authentication, chain;
	struct bytes trailing;
};

int tdx_quote_parse(struct bytes bytes, struct tdx_quote *ret, struct error *error);
void tdx_quote_claim(const struct tdx_quote *quote, struct appraisal *appraisal);

/* What Intel certifies about the platform. */
struct tdx_pck {
	uint8_t svns[TDX_SVN_COUNT], pce_id[2], fmspc[6];
	unsigned int pcesvn;
};

/* From the content of the certificate's SGX extension. */
#define TDX_PCK_OID "1.2.840.113741.1.13.1"
int tdx_pck_parse(struct bytes extension, struct tdx_pck *ret, struct error *error);

/* Finds the exact bytes of a member of {NAME: {...}, "signature": HEX}. Allocates both. */
int tdx_envelope_open(struct bytes text, const char *name, struct bytes *ret_signed,
		      struct bytes *ret_signature, struct error *error);

/*
 * The CRLs, the TCB info and the QE identity, then the status that those give. The chain is the
 * verified one of the PCK. Returns false for a revocation, or for a file that Intel did not sign.
 */
bool tdx_collateral_check(const struct tdx_quote *quote, const struct tdx_pck *pck,
			  const x509_list *chain, const struct evidence *evidence,
			  const struct verify_context *context, struct appraisal *appraisal);
