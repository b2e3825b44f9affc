/* Revocation by one issuer, from the evidence's CRL and the store's together. */
#pragma once

#include "attest/verify/source.h"

/* The time in which some files are all valid. */
struct validity {
	time_t from, until;
};

static inline void validity_narrow(struct validity *validity, time_t from, time_t until)
{
	validity->from = from > validity->from ? from : validity->from;
	validity->until = until < validity->until ? until : validity->until;
}

struct crl_query {
	const char *check;
	const char *const *stems;
	struct collateral_name stored;
	X509 *issuer;
	X509 *certs[2];            /* the second is optional */
	bool required;             /* whatever the policy says */
	struct validity *validity; /* optional; narrowed to that of a current CRL */
};

/*
 * A revocation in either CRL rejects, however old it is, and one of them should be current. Returns
 * false for a revocation, and for a CRL that is not the issuer's.
 */
bool crl_check(const struct crl_query *query, const struct evidence *evidence,
	       const struct verify_context *context, struct appraisal *appraisal);
