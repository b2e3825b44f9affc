/* The certificates that a host supplies with an SEV-SNP report. */
#pragma once

#include "attest/evidence/evidence.h"

enum certs_kind {
	CERTS_VCEK,
	CERTS_VLEK,
	CERTS_ASK,
	CERTS_ARK,
	CERTS_CRL,
	CERTS_KIND_COUNT,
};

/* Each is DER or PEM, and empty if absent. Does not own them. */
struct certs {
	struct bytes of[CERTS_KIND_COUNT];
};

/* The table of the GHCB specification, which configfs-tsm calls auxblob. It may be empty. */
int certs_parse(struct bytes table, struct certs *ret, struct error *error);

/* CERTS_VCEK or CERTS_VLEK: the key that the report says it is signed with. */
enum certs_kind certs_signer(struct bytes report);

/* Adds vek.der, chain.pem and crl.der, as far as they are there, beside the evidence's report. */
int certs_add(const struct certs *certs, struct evidence *cpu);
