/* Bringing the store up to date for a folder of evidence. */
#pragma once

#include "attest/collateral/service.h"
#include "attest/collateral/store.h"
#include "attest/verify/x509.h"

enum service_id {
	SERVICE_AMD,
	SERVICE_INTEL,
	SERVICE_INTEL_ROOT,
	SERVICE_RIM,
	SERVICE_OCSP,
	SERVICE_COUNT,
};

struct refresh {
	struct verify_context context;
	bool clock_fixed; /* or else context.at follows the clock, since fetching can take minutes
			   */
	bool force;
	double margin_s; /* a file that expires sooner is fetched again */
	struct service services[SERVICE_COUNT];

	/* {path: {"state": "cached", "fetched" or "failed", "until": DATE, "detail": TEXT}} */
	json_t *results;
};

/* Each fails if the evidence does not say what it needs. A file's failure is in the results. */
int refresh_snp(struct refresh *refresh, const struct evidence *evidence, struct error *error);
int refresh_tdx(struct refresh *refresh, const struct evidence *evidence, struct error *error);
int refresh_nvidia(struct refresh *refresh, const struct evidence *evidence, struct error *error);

/* The rest is for those three. */

struct validity {
	time_t from, until;
	const char *detail; /* for the operator; optional */
	bool suspect;       /* signed and current, but a stored copy is worth fetching again */
};

struct item {
	struct collateral_name name;
	struct collateral_name header_name; /* where the request's header is kept, if it has one */
	enum service_id service;
	struct service_request request;
	/* Whether the vendor signed this file, and for this purpose. */
	int (*judge)(const struct item *item, const struct service_reply *file,
		     const struct verify_context *context, struct validity *ret,
		     struct error *error);
	const void *subject; /* for judge() */
	/* Optional: takes the file out of the service's envelope. */
	int (*unwrap)(struct bytes body, struct bytes *ret, struct error *error);
};

/*
 * Fetches the file, at most once in a run, unless the store's is good. Nothing that fails judge(),
 * or is older than the store's, is written. Returns whether the store now has a signed file, even a
 * stale one.
 */
bool refresh_item(struct refresh *refresh, const struct item *item);

/* The same for a CRL of this issuer. */
bool refresh_crl(struct refresh *refresh, struct collateral_name name, enum service_id service,
		 const char *path, const X509 *issuer);
