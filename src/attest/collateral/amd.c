/* From AMD's key distribution service: the chain, the CRL and the VCEK. */
#include <ctype.h>
#include <string.h>

#include "attest/collateral/refresh.h"
#include "attest/verify/snp.h"
#include "attest/verify/source.h"

struct chip {
	const struct snp_report *report;
	const struct snp_product *product;
	const char *signer;
	char base[64]; /* of its paths at the service */
};

static int chain_read(const struct chip *chip, struct bytes file,
		      const struct verify_context *context, x509_list **ret, struct error *error)
{
	cleanup_x509_list x509_list *pool = NULL;
	struct x509_text name;
	int r;

	if ((r = x509_list_read(file, &pool, error)) < 0 ||
	    (r = x509_chain_verify(x509_list_leaf(pool), pool, ROOT_AMD, context, ret, error)) < 0)
		return r;
	name = x509_common_name(sk_X509_value(*ret, 0));
	if (sk_X509_num(*ret) != 2 || !strcasestr(name.text, chip->product->name) ||
	    !strstr(name.text, "VLEK") != !snp_report_is_vlek(chip->report))
		return error_set(error, -EINVAL, "\"%s\" does not issue a %s for %s", name.text,
				 chip->signer, chip->product->name);
	return 0;
}

static int chain_judge(const struct item *item, const struct service_reply *file,
		       const struct verify_context *context, struct validity *ret,
		       struct error *error)
{
	cleanup_x509_list x509_list *chain = NULL;
	int r = chain_read(item->subject, file->body, context, &chain, error);

	if (r == 0)
		ret->until = x509_time(X509_get0_notAfter(sk_X509_value(chain, 0)));
	return r;
}

/* A VCEK is the right one if it authenticates the report. */
static int vcek_judge(const struct item *item, const struct service_reply *file,
		      const struct verify_context *context, struct validity *ret,
		      struct error *error)
{
	const struct chip *chip = item->subject;
	cleanup_appraisal struct appraisal appraisal = {};
	cleanup_evidence struct evidence evidence = {};
	cleanup_x509_list x509_list *list = NULL;
	const struct snp_product *product = NULL;
	int r = x509_list_read(file->body, &list, error);

	if (r < 0)
		return r;
	if ((r = evidence_add(&evidence, "vek.der", file->body.data, file->body.len)) < 0)
		return error_set(error, r, "%m");
	appraisal_start(&appraisal, context);
	if (!snp_authenticate(chip->report, &evidence, context, &product, &appraisal))
		return error_set(error, -EKEYREJECTED, "%s",
				 json_string_value(json_array_get(appraisal.reasons, 0)));
	ret->until = x509_time(X509_get0_notAfter(sk_X509_value(list, 0)));
	return 0;
}

static struct collateral_name vcek_name(const struct snp_report *report,
					const struct snp_product *product)
{
	return collateral_amd_vcek(product->name, report->chip_id, report->reported_tcb);
}

static bool vcek_refresh(struct refresh *refresh, const struct chip *chip)
{
	const uint8_t *tcb = chip->report->reported_tcb;
	const int *at = chip->product->tcb_bytes;
	char path[320], fmc[16] = "";

	if (at[SNP_FMC] >= 0)
		snprintf(fmc, sizeof(fmc), "fmcSPL=%u&", tcb[at[SNP_FMC]]);
	snprintf(path, sizeof(path), "%s/%s?%sblSPL=%u&teeSPL=%u&snpSPL=%u&ucodeSPL=%u", chip->base,
		 x509_hex(chip->report->chip_id, chip->product->hwid_size).text, fmc,
		 tcb[at[SNP_BOOTLOADER]], tcb[at[SNP_TEE]], tcb[at[SNP_SNP]],
		 tcb[at[SNP_MICROCODE]]);
	return refresh_item(refresh, &(struct item){ .name = vcek_name(chip->report, chip->product),
						     .service = SERVICE_AMD,
						     .request.path = path,
						     .judge = vcek_judge,
						     .subject = chip });
}

/* Returns whether the store now has the chain, and the VCEK if that is wanted. */
static bool product_refresh(struct refresh *refresh, const struct snp_report *report,
			    const struct snp_product *product, bool want_vcek)
{
	struct chip chip = { report, product, snp_report_is_vlek(report) ? "vlek" : "vcek", "" };
	cleanup_x509_list x509_list *chain = NULL;
	cleanup_bytes struct bytes file = {};
	char path[sizeof(chip.base) + 16];
	const struct item item = { .name = collateral_amd_chain(product->name, chip.signer),
				   .service = SERVICE_AMD,
				   .request.path = path,
				   .judge = chain_judge,
				   .subject = &chip };
	struct error error;

	snprintf(chip.base, sizeof(chip.base), "/%s/v1/%c%s", chip.signer, toupper(*product->name),
		 product->name + 1);
	snprintf(path, sizeof(path), "%s/cert_chain", chip.base);
	if (!refresh_item(refresh, &item) ||
	    collateral_get(refresh->context.store, item.name, &file, &error) < 0 ||
	    chain_read(&chip, file, &refresh->context, &chain, &error) < 0)
		return false;
	snprintf(path, sizeof(path), "%s/crl", chip.base);
	refresh_crl(refresh, collateral_amd_crl(product->name, chip.signer), SERVICE_AMD, path,
		    sk_X509_value(chain, 1));
	return !want_vcek || vcek_refresh(refresh, &chip);
}

/* For a version 2 report, which has no CPUID: by the issuer of its key, or by the store. */
static const struct snp_product *product_infer(const struct snp_report *report,
					       const x509_list *keys, const char *store)
{
	char issuer[256] = "";

	if (keys)
		X509_NAME_get_text_by_NID(X509_get_issuer_name(x509_list_leaf(keys)),
					  NID_commonName, issuer, sizeof(issuer));
	for (size_t i = 0; i < SNP_PRODUCT_COUNT; i++) {
		cleanup_bytes struct bytes file = {};
		struct error error;

		if (strcasestr(issuer, snp_products[i].name) ||
		    collateral_get(store, vcek_name(report, &snp_products[i]), &file, &error) == 0)
			return &snp_products[i];
	}
	return NULL;
}

/* What failed for the wrong products is no failure once one has the chip. */
static void products_try(struct refresh *refresh, const struct snp_report *report)
{
	cleanup_json json_t *misses = json_object();
	json_t *results = refresh->results;
	bool found = false;

	for (size_t i = 0; !found && i < SNP_PRODUCT_COUNT; i++) {
		cleanup_json json_t *trial = json_copy(results);

		refresh->results = trial;
		found = product_refresh(refresh, report, &snp_products[i], true);
		json_object_update(found ? results : misses, trial);
	}
	if (!found)
		json_object_update(results, misses);
	refresh->results = results;
}

int refresh_snp(struct refresh *refresh, const struct evidence *evidence, struct error *error)
{
	cleanup_source struct source file = {}, key = {};
	cleanup_x509_list x509_list *keys = NULL;
	const struct snp_product *product;
	const struct snp_report *report;
	struct error cause;
	bool vlek;
	int r = source_from_evidence(evidence, STEMS("report"), &file, error);

	if (r <= 0)
		return r ?: error_set(error, -ENOENT, "report.bin is missing");
	if ((r = snp_report_parse(file.bytes, &report, &cause)) < 0)
		return error_set(error, r, "%s: %s", file.name, cause.text);
	vlek = snp_report_is_vlek(report);
	r = source_from_evidence(evidence, STEMS("vek", vlek ? "vlek" : "vcek"), &key, error);
	if (r < 0 || (r > 0 && (r = source_certificates(&key, &keys, error)) < 0))
		return r;
	if (vlek && !keys)
		return error_set(
			error, -ENOENT,
			"vek.der is missing, and a VLEK comes only from the cloud provider");

	/* The service is slow to give out VCEKs, so one that the host supplied is not asked for. */
	product = snp_report_product(report) ?: product_infer(report, keys, refresh->context.store);
	if (product)
		product_refresh(refresh, report, product, !keys);
	else if (keys)
		return error_set(error, -EINVAL, "%s is not of a known product", key.name);
	else
		products_try(refresh, report);
	return 0;
}
