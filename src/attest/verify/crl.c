#include "attest/verify/crl.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

/* A delta CRL, or one for part of the issuer's certificates, would pass for a complete one. */
static bool is_partial(const X509_CRL *crl)
{
	return X509_CRL_get_ext_by_NID(crl, NID_delta_crl, -1) >= 0 ||
	       X509_CRL_get_ext_by_NID(crl, NID_issuing_distribution_point, -1) >= 0;
}

static bool crl_apply(const struct crl_query *query, const struct source *source, X509_CRL *crl,
		      struct appraisal *appraisal)
{
	bool signed_by_issuer = X509_NAME_cmp(X509_CRL_get_issuer(crl),
					      X509_get_subject_name(query->issuer)) == 0 &&
				X509_CRL_verify(crl, X509_get0_pubkey(query->issuer)) == 1;
	X509_REVOKED *entry;

	ERR_clear_error();
	if (!signed_by_issuer)
		return appraisal_reject(appraisal, query->check, "%s is not signed by \"%s\"",
					source->name, x509_common_name(query->issuer).text);
	for (size_t i = 0; i < ARRAY_SIZE(query->certs) && query->certs[i]; i++)
		if (X509_CRL_get0_by_serial(crl, &entry, X509_get0_serialNumber(query->certs[i])))
			return appraisal_reject(
				appraisal, query->check,
				"the certificate \"%s\" (serial %s) was revoked on %s, says %s",
				x509_common_name(query->certs[i]).text,
				x509_serial(query->certs[i]).text,
				x509_date(x509_time(X509_REVOKED_get0_revocationDate(entry))).text,
				source->name);
	return true;
}

/* If it is not, says why in the error. */
static bool is_current(const struct source *source, const X509_CRL *crl, time_t at,
		       struct error *error)
{
	time_t from = x509_time(X509_CRL_get0_lastUpdate(crl));
	time_t until = x509_time(X509_CRL_get0_nextUpdate(crl));

	if (is_partial(crl))
		error_set(error, 0, "%s is not a complete CRL", source->name);
	else if (from < 0 || until < 0)
		error_set(error, 0, "%s does not say how long it is valid", source->name);
	else if (at < from)
		error_set(error, 0, "%s is not valid before %s", source->name,
			  x509_date(from).text);
	else if (at > until)
		error_set(error, 0, "%s is stale: it expired on %s", source->name,
			  x509_date(until).text);
	else
		return true;
	return false;
}

bool crl_check(const struct crl_query *query, const struct evidence *evidence,
	       const struct verify_context *context, struct appraisal *appraisal)
{
	struct error error, lack;
	bool current = false, stored = false;

	error_set(&lack, 0, "%s.der is missing, so revocation by \"%s\" was not checked",
		  query->stems[0], x509_common_name(query->issuer).text);
	for (size_t seen = 0; !stored; seen++) {
		cleanup_source struct source source = {};
		cleanup_x509_crl X509_CRL *crl = NULL;
		int r = source_from_evidence_after(evidence, query->stems, seen, &source, &error);

		stored = r == 0;
		if (stored)
			r = source_from_store(context, query->stored, &source, &error);
		if (r < 0)
			return appraisal_reject(appraisal, query->check, "%s", error.text);
		if (r == 0)
			continue;
		if (x509_crl_read(source.bytes, &crl, &error) < 0)
			return appraisal_reject(appraisal, query->check, "%s: %s", source.name,
						error.text);
		if (!crl_apply(query, &source, crl, appraisal))
			return false;
		if (current || !is_current(&source, crl, context->at, &lack))
			continue;
		current = true;
		if (query->validity)
			validity_narrow(query->validity, x509_time(X509_CRL_get0_lastUpdate(crl)),
					x509_time(X509_CRL_get0_nextUpdate(crl)));
	}
	if (!current && query->required)
		appraisal_reject(appraisal, query->check, "%s", lack.text);
	else if (!current)
		appraisal_unchecked(appraisal, context, query->check, "%s", lack.text);
	return true;
}
