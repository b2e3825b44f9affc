/* An SEV-SNP report against the reference policy. */
#include "attest/verify/snp.h"

#include "attest/verify/guest.h"
#include "attest/verify/source.h"

#define VMPL_MAX 3

/* Each component by itself: as one number, a new microcode would hide an old boot loader. */
static void floor_check(const uint8_t tcb[8], const int *floor, const struct snp_product *product,
			const char *check, const char *kind, struct appraisal *appraisal)
{
	for (size_t i = 0; i < SNP_COMPONENT_COUNT; i++)
		if (product->tcb_bytes[i] >= 0 && tcb[product->tcb_bytes[i]] < floor[i])
			appraisal_reject(appraisal, check,
					 "the %s TCB has %s version %u, below the policy's %d",
					 kind, snp_component_names[i], tcb[product->tcb_bytes[i]],
					 floor[i]);
}

static void settings_check(const struct snp_report *report, const struct reference_snp *snp,
			   struct appraisal *appraisal)
{
	const unsigned int vmpl = SNP_NUMBER(report->vmpl), svn = SNP_NUMBER(report->guest_svn);
	const uint64_t policy = SNP_NUMBER(report->policy);

	if (policy & SNP_POLICY_DEBUG)
		appraisal_reject(
			appraisal, "snp.debug",
			"the guest's policy allows debugging, so the host can read its memory");
	if ((policy & SNP_POLICY_MIGRATION) && !snp->allow_migration)
		(snp->present ? appraisal_reject : appraisal_note)(
			appraisal, "snp.migration",
			"the guest's policy allows a migration agent, which could export its memory");
	if (!snp->allow_smt && (SNP_NUMBER(report->platform_info) & SNP_PLATFORM_SMT))
		appraisal_reject(appraisal, "snp.smt",
				 "the host has SMT on, which the policy forbids");
	if (vmpl > VMPL_MAX)
		appraisal_reject(appraisal, "snp.vmpl",
				 "the report was not requested by the guest (VMPL 0x%x)", vmpl);
	else if (snp->vmpl >= 0 && vmpl != (unsigned int)snp->vmpl)
		appraisal_reject(appraisal, "snp.vmpl",
				 "the report is from VMPL %u, not the policy's %d", vmpl,
				 snp->vmpl);
	if (snp->min_guest_svn >= 0 && svn < (unsigned int)snp->min_guest_svn)
		appraisal_reject(appraisal, "snp.guest_svn",
				 "the guest's SVN is %u, below the policy's %d", svn,
				 snp->min_guest_svn);
}

#define EXPECT_HEX(field, key)                                            \
	appraisal_expect(appraisal, "snp." #field, "snp." #key, snp->key, \
			 x509_hex(report->field, sizeof(report->field)).text)

static void reference_check(const struct snp_report *report, const struct snp_product *product,
			    const struct reference_snp *snp, struct appraisal *appraisal)
{
	settings_check(report, snp, appraisal);
	EXPECT_HEX(measurement, measurements);
	EXPECT_HEX(host_data, host_data);
	EXPECT_HEX(chip_id, chip_ids);
	EXPECT_HEX(id_key_digest, id_keys);
	EXPECT_HEX(author_key_digest, author_keys);
	appraisal_expect(appraisal, "snp.product", "snp.products", snp->products, product->name);
	appraisal_expect(appraisal, "snp.signer", "snp.signers", snp->signers,
			 snp_report_is_vlek(report) ? "vlek" : "vcek");
	floor_check(report->reported_tcb, snp->min_tcb, product, "snp.min_tcb", "reported",
		    appraisal);
	floor_check(report->launch_tcb, snp->min_launch_tcb, product, "snp.min_launch_tcb",
		    "launch", appraisal);
}

void snp_verify(const struct evidence *evidence, const struct verify_context *context,
		struct appraisal *appraisal)
{
	cleanup_source struct source source = {};
	const struct snp_product *product = NULL;
	const struct snp_report *report;
	struct error error;
	int r;

	appraisal_start(appraisal, context);
	r = source_from_evidence(evidence, STEMS("report", "attestation_report"), &source, &error);
	if (r <= 0) {
		appraisal_reject(appraisal, "snp.report", "%s",
				 r ? error.text : "report.bin is missing");
		return;
	}
	if (snp_report_parse(source.bytes, &report, &error) < 0) {
		appraisal_reject(appraisal, "snp.report", "%s: %s", source.name, error.text);
		return;
	}
	appraisal->authentic = snp_authenticate(report, evidence, context, &product, appraisal);
	snp_report_claim(report, product, appraisal);
	if (!appraisal->authentic)
		return;
	reference_check(report, product, &verify_reference(context)->snp, appraisal);
	guest_check(
		&(struct guest){ .tee = "snp",
				 .report_data = report->report_data,
				 .launch_data = { report->host_data, sizeof(report->host_data) } },
		evidence, context, appraisal);
}
