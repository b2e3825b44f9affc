/* The reference policy: what evidence must say, beyond being authentic. */
#pragma once

#include "attest/evidence/bytes.h"

#define REFERENCE_SIZE_MAX (1 << 20)

enum snp_component {
	SNP_FMC,
	SNP_BOOTLOADER,
	SNP_TEE,
	SNP_SNP,
	SNP_MICROCODE,
	SNP_COMPONENT_COUNT,
};

/* As a policy and the claims spell them. Ends with NULL. */
extern const char *const snp_component_names[];

enum guard_binding {
	GUARD_RTMR3,
	GUARD_PCR,
	GUARD_LAUNCH,
};

extern const char *const guard_binding_names[];

/*
 * Each json_t is an allow-list, an array of strings with hex in lower case. NULL allows anything,
 * and an empty one nothing. A number is -1 if the policy does not set it.
 */
struct reference {
	bool test;          /* environment: test */
	json_t *test_roots; /* replace the vendors' */
	bool revocation_required;
	struct bytes nonce; /* 1 to 64 bytes, or NULL data */
	char digest[65];    /* SHA-256 of the policy's text */

	struct reference_snp {
		bool present;
		json_t *measurements, *host_data, *products, *chip_ids, *signers;
		json_t *id_keys, *author_keys;
		int vmpl, min_guest_svn;
		int min_tcb[SNP_COMPONENT_COUNT],
			min_launch_tcb[SNP_COMPONENT_COUNT]; /* 0 if unset */
		bool allow_smt, allow_migration;
	} snp;

	struct reference_tdx {
		bool present;
		json_t *mrtd, *rtmr[4], *mrconfigid, *mrowner, *mrownerconfig, *mrseam, *fmspcs;
		json_t *statuses; /* NULL allows only UpToDate */
		int min_evaluation;
		bool allow_sept_ve, allow_migration;
	} tdx;

	struct reference_nvidia {
		bool present;
		int gpus, switches;
		json_t *drivers, *vbios;
		json_t *modes;         /* "single-gpu", "multi-gpu", "protected-pcie" */
		json_t *architectures; /* "hopper", "blackwell" */
		bool allow_hold;
	} nvidia;

	struct reference_guard {
		bool present;
		enum guard_binding binding;
		json_t *digests, *tpm_keys;
		int pcr;
		bool whole_history;
		struct bytes start; /* the register before the log's first event, or NULL data */
	} guard;
};

/* What holds without a policy. */
extern const struct reference reference_defaults;

/* Errors read "NAME:LINE:COLUMN: cause". */
int reference_parse(const char *name, const char *text, size_t len, struct reference **ret,
		    struct error *error);
int reference_load(const char *path, struct reference **ret, struct error *error);

void reference_free(struct reference *reference);
DEFINE_CLEANUP(struct reference *, reference_free)
#define cleanup_reference CLEANUP(reference_freep)

/* Whether an allow-list allows this value, in any letter case. */
bool reference_allows(const json_t *list, const char *value);

/* Whether the policy pins the launch measurement of "snp" or "tdx", as a key or a node needs. */
bool reference_pins(const struct reference *reference, const char *tee);
