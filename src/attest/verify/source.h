/* Where the CPU verifiers' files come from: the evidence, under its usual names, or the store. */
#pragma once

#include "attest/collateral/store.h"
#include "attest/verify/x509.h"

/* File names without their endings, the usual one first. */
#define STEMS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Starts as all zeroes. */
struct source {
	struct bytes bytes; /* owned; decoded, if the file was hex or base64 */
	char name[300];     /* for messages */
};

void source_done(struct source *source);
#define cleanup_source CLEANUP(source_done)

/* Each returns 1, 0 if there is no such file, or a negative errno with the error set. */
int source_from_evidence(const struct evidence *evidence, const char *const *stems,
			 struct source *ret, struct error *error);
int source_from_evidence_after(const struct evidence *evidence, const char *const *stems,
			       size_t skip, struct source *ret, struct error *error);
int source_from_store(const struct verify_context *context, struct collateral_name name,
		      struct source *ret, struct error *error);
/* The evidence's file, or else the store's. */
int source_from_either(const struct evidence *evidence, const char *const *stems,
		       const struct verify_context *context, struct collateral_name name,
		       struct source *ret, struct error *error);

/* x509_list_read(), with the file's name in the error. */
int source_certificates(const struct source *source, x509_list **list, struct error *error);
