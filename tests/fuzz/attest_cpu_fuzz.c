/* Nothing made up is authentic under the vendors' roots, and a rejection always has a reason. */
#include <assert.h>

#include "attest/verify/snp.h"
#include "attest/verify/tdx.h"

static void verify(const char *tee, const char *name, struct bytes input)
{
	cleanup_evidence struct evidence evidence = {};
	cleanup_appraisal struct appraisal appraisal = {};

	evidence_add(&evidence, name, input.data, input.len);
	machine_verify(tee, &evidence, NULL, &(struct verify_context){}, &appraisal);
	assert(!appraisal.authentic && json_array_size(appraisal.reasons) > 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct bytes input = { data, size };
	cleanup_appraisal struct appraisal appraisal = {};
	cleanup_x509_list x509_list *list = NULL;
	cleanup_x509_crl X509_CRL *crl = NULL;
	const struct snp_report *report;
	struct tdx_pck pck;
	struct error error;

	verify("snp", "report.bin", input);
	verify("tdx", "quote.bin", input);
	if (snp_report_parse(input, &report, &error) == 0)
		snp_report_claim(report, snp_report_product(report), &appraisal);
	if (x509_list_read(input, &list, &error) == 0)
		assert(x509_list_leaf(list) && sk_X509_num(list) <= X509_CERTS_MAX);
	x509_crl_read(input, &crl, &error);
	tdx_pck_parse(input, &pck, &error);
	return 0;
}
