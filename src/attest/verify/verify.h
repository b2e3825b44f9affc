/* Judging evidence. Nothing here uses the network or the clock. */
#pragma once

#include <time.h>

#include "attest/evidence/evidence.h"
#include "attest/verify/reference.h"

#define REPORT_DATA_SIZE 64

struct verify_context {
	const struct reference *reference; /* NULL: the defaults */
	time_t at;
	const char *store;        /* the collateral folder, or NULL */
	struct bytes report_data; /* optional: what the CPU report must have, padded with zeroes */
	struct bytes nonce;       /* optional: the 32 bytes that NVIDIA's reports must have */
};

/* Never NULL. */
const struct reference *verify_reference(const struct verify_context *context);

/* Starts as all zeroes. The three JSON members exist once any function below has written to it. */
struct appraisal {
	bool authentic;   /* signed by hardware whose certificate leads to a trusted root */
	bool unappraised; /* a reason came from appraisal_unappraised() */
	bool rejected;    /* a reason came from appraisal_reject() */
	bool test;        /* judged under a test policy */
	json_t *reasons;  /* ["check.name: cause", ...] */
	json_t *notes;    /* the same form; they do not change the verdict */
	json_t *claims;   /* an object; worth nothing unless authentic */
};

/* Every verifier calls this first. Calling it again changes nothing. */
void appraisal_start(struct appraisal *appraisal, const struct verify_context *context);
void appraisal_done(struct appraisal *appraisal);
#define cleanup_appraisal CLEANUP(appraisal_done)

/* Each escapes the text, so it may quote evidence, and returns false. */
bool appraisal_reject(struct appraisal *appraisal, const char *check, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* A reason too, for when there is nothing to compare the evidence with. */
bool appraisal_unappraised(struct appraisal *appraisal, const char *check, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
bool appraisal_note(struct appraisal *appraisal, const char *check, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* For missing or stale revocation data: a reason under "revocation: required", or else a note. */
bool appraisal_unchecked(struct appraisal *appraisal, const struct verify_context *context,
			 const char *check, const char *format, ...)
	__attribute__((format(printf, 4, 5)));

/* Takes the value. */
void appraisal_claim(struct appraisal *appraisal, const char *name, json_t *value);
void appraisal_claim_hex(struct appraisal *appraisal, const char *name, const void *data,
			 size_t len);

/* Rejects unless the reference's list allows the value. "key" is the list's name in the policy. */
bool appraisal_expect(struct appraisal *appraisal, const char *check, const char *key,
		      const json_t *list, const char *value);

/* Adds a part's reasons and notes, with "LABEL: " before each cause unless the label is NULL. */
void appraisal_merge(struct appraisal *appraisal, const struct appraisal *part, const char *label);

bool appraisal_accepted(const struct appraisal *appraisal);
/* "accepted", "rejected" or "not appraised". */
const char *appraisal_verdict(const struct appraisal *appraisal);
/* A new {authentic, verdict, environment, reasons, notes, claims}. */
json_t *appraisal_json(const struct appraisal *appraisal);

/* Each checks the guard's binding too, if the reference has one. */
void snp_verify(const struct evidence *evidence, const struct verify_context *context,
		struct appraisal *appraisal);
void tdx_verify(const struct evidence *evidence, const struct verify_context *context,
		struct appraisal *appraisal);

/*
 * For a key or a node: the CPU report of this tee ("snp" or "tdx"), the guard's binding, and the
 * GPUs (NULL or empty for none). Denies a tee whose launch measurement the reference does not pin,
 * and a context without the challenge. The claims are {"tee": TEE, TEE: {...}, "nvidia": {...}}.
 */
void machine_verify(const char *tee, const struct evidence *cpu, const struct evidence *gpus,
		    const struct verify_context *context, struct appraisal *appraisal);
