/* An AMD SEV-SNP attestation report, versions 2 to 5. */
#pragma once

#include "attest/verify/x509.h"

/* Of bytes only, so it has no padding. Numbers are little-endian. */
struct snp_report {
	uint8_t version[4], guest_svn[4], policy[8], family_id[16], image_id[16];
	uint8_t vmpl[4], signature_algorithm[4], current_tcb[8], platform_info[8];
	uint8_t key_info[4], reserved0[4];
	uint8_t report_data[64], measurement[48], host_data[32];
	uint8_t id_key_digest[48], author_key_digest[48], report_id[32], migration_agent_id[32];
	uint8_t reported_tcb[8], cpuid[3], reserved1[21], chip_id[64], committed_tcb[8];
	uint8_t current_firmware[4], committed_firmware[4]; /* build, minor, major */
	uint8_t launch_tcb[8], launch_mitigations[8], current_mitigations[8], reserved2[152];
	uint8_t r[72], s[72], reserved3[368]; /* not signed */
};

_Static_assert(sizeof(struct snp_report) == 0x4a0, "the report's size");
_Static_assert(offsetof(struct snp_report, r) == 0x2a0, "the signed part's size");

#define SNP_NUMBER(field) bytes_le(field, sizeof(field))

#define SNP_POLICY_MIGRATION (1U << 18)
#define SNP_POLICY_DEBUG (1U << 19)
#define SNP_PLATFORM_SMT 1U
#define SNP_KEY_MASKED 2U

struct snp_product {
	const char *name;
	uint8_t family;
	size_t hwid_size;
	int tcb_bytes[SNP_COMPONENT_COUNT]; /* where each lies in a TCB; -1 if it has none */
};

#define SNP_PRODUCT_COUNT 3
extern const struct snp_product snp_products[SNP_PRODUCT_COUNT];

/* The result points into the bytes. */
int snp_report_parse(struct bytes bytes, const struct snp_report **ret, struct error *error);

bool snp_report_is_vlek(const struct snp_report *report);

/* By its CPUID. NULL for version 2, which has none, and for an unknown model. */
const struct snp_product *snp_report_product(const struct snp_report *report);

/* The product is NULL while it is unknown, which leaves out the TCBs. */
void snp_report_claim(const struct snp_report *report, const struct snp_product *product,
		      struct appraisal *appraisal);

/*
 * Whether a key that AMD certified, for this chip and TCB, signed the report. Sets *ret_product as
 * soon as the chain shows it.
 */
bool snp_authenticate(const struct snp_report *report, const struct evidence *evidence,
		      const struct verify_context *context, const struct snp_product **ret_product,
		      struct appraisal *appraisal);
