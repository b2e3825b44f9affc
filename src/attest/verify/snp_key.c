/* The VCEK or VLEK: its chain, what it was issued for, and its signature of the report. */
#include "attest/verify/crl.h"
#include "attest/verify/cursor.h"
#include "attest/verify/snp.h"

#define OID_AMD "1.3.6.1.4.1.3704.1"
#define OID_PRODUCT OID_AMD ".2"
#define OID_HWID OID_AMD ".4"
#define CHAIN_LENGTH 3
#define SCALAR_SIZE 48
#define ASVK_PREFIX "SEV-VLEK"

DEFINE_CLEANUP(ASN1_INTEGER *, ASN1_INTEGER_free)

static const char *const component_oids[] = {
	[SNP_FMC] = OID_AMD ".3.9", [SNP_BOOTLOADER] = OID_AMD ".3.1", [SNP_TEE] = OID_AMD ".3.2",
	[SNP_SNP] = OID_AMD ".3.3", [SNP_MICROCODE] = OID_AMD ".3.8",
};

static const char *signer_name(const struct snp_report *report)
{
	return snp_report_is_vlek(report) ? "VLEK" : "VCEK";
}

/* By the start of a name such as "Milan-B0". */
static const struct snp_product *product_named(const char *name, size_t len)
{
	for (size_t i = 0; i < SNP_PRODUCT_COUNT; i++) {
		const size_t own_len = strlen(snp_products[i].name);

		if (len >= own_len && strncasecmp(name, snp_products[i].name, own_len) == 0)
			return &snp_products[i];
	}
	return NULL;
}

static const struct snp_product *leaf_product(const X509 *leaf)
{
	const struct bytes name = x509_extension(leaf, OID_PRODUCT);

	if (name.len < 2 || name.data[0] != V_ASN1_IA5STRING)
		return NULL;
	return product_named((const char *)name.data + 2, name.len - 2);
}

/* A version 2 report does not name its product, so the store is asked for each. */
static int leaf_load(const struct snp_report *report, const struct evidence *evidence,
		     const struct verify_context *context, x509_list **pool, struct error *error)
{
	const bool vlek = snp_report_is_vlek(report);
	cleanup_source struct source source = {};
	int r = source_from_evidence(evidence, STEMS("vek", vlek ? "vlek" : "vcek"), &source,
				     error);

	for (size_t i = 0; r == 0 && !vlek && i < SNP_PRODUCT_COUNT; i++)
		r = source_from_store(context,
				      collateral_amd_vcek(snp_products[i].name, report->chip_id,
							  report->reported_tcb),
				      &source, error);
	return r <= 0 ? r : source_certificates(&source, pool, error);
}

static bool has_root(const x509_list *pool)
{
	for (int i = 0; i < sk_X509_num(pool); i++)
		if (X509_self_signed(sk_X509_value(pool, i), 0) == 1)
			return true;
	return false;
}

static int issuers_load(const struct evidence *evidence, x509_list **pool, struct error *error)
{
	static const char *const stems[] = { "chain", "cert_chain", "certs", "ask", "asvk", "ark" };

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		cleanup_source struct source source = {};
		int r = source_from_evidence(evidence, STEMS(stems[i]), &source, error);

		if (r < 0 || (r > 0 && (r = source_certificates(&source, pool, error)) < 0))
			return r;
	}
	return 0;
}

static X509 *leaf_find(const x509_list *pool)
{
	for (int i = 0; i < sk_X509_num(pool); i++) {
		struct x509_text name = x509_common_name(sk_X509_value(pool, i));

		if (strcmp(name.text, "SEV-VCEK") == 0 || strcmp(name.text, "SEV-VLEK") == 0)
			return sk_X509_value(pool, i);
	}
	return NULL;
}

static int chain_load(const struct snp_report *report, const struct evidence *evidence,
		      const struct verify_context *context, x509_list **ret, struct error *error)
{
	cleanup_x509_list x509_list *pool = NULL;
	cleanup_source struct source stored = {};
	const struct snp_product *product;
	X509 *leaf;
	int r;

	if ((r = leaf_load(report, evidence, context, &pool, error)) < 0 ||
	    (r = issuers_load(evidence, &pool, error)) < 0)
		return r;
	leaf = leaf_find(pool);
	if (!leaf)
		return error_set(error, -ENOENT,
				 "vek.der is missing, or is not a certificate for SEV-%s",
				 signer_name(report));
	product = snp_report_product(report) ?: leaf_product(leaf);
	if (product && !has_root(pool)) {
		r = source_from_store(context,
				      collateral_amd_chain(product->name, signer_name(report)),
				      &stored, error);
		if (r < 0 || (r > 0 && (r = source_certificates(&stored, &pool, error)) < 0))
			return r;
	}
	r = x509_chain_verify(leaf, pool, ROOT_AMD, context, ret, error);
	if (r == 0 && sk_X509_num(*ret) != CHAIN_LENGTH)
		return error_set(error, -EINVAL, "the chain has %d certificates, not %d",
				 sk_X509_num(*ret), CHAIN_LENGTH);
	return r;
}

/* The root decides, since the layout of the TCB follows from it. A test root is of no product. */
static const struct snp_product *product_check(const struct snp_report *report, const X509 *leaf,
					       const X509 *root, struct appraisal *appraisal)
{
	const struct snp_product *certified = leaf_product(leaf),
				 *reported = snp_report_product(report);
	const char *name = x509_amd_product(root);
	const struct snp_product *product = name ? product_named(name, strlen(name)) : certified;

	if (!product)
		appraisal_reject(appraisal, "snp.product",
				 "the certificate names no known product");
	else if (certified && certified != product)
		appraisal_reject(appraisal, "snp.product",
				 "the certificate is for %s, but its root for %s", certified->name,
				 product->name);
	else if (reported ? reported != product
			  : report->cpuid[0] && report->cpuid[0] != product->family)
		appraisal_reject(
			appraisal, "snp.product", "CPUID %s is not that of %s, as certified",
			x509_hex(report->cpuid, sizeof(report->cpuid)).text, product->name);
	else
		return product;
	return NULL;
}

static bool signer_check(const struct snp_report *report, const X509 *leaf, const X509 *issuer,
			 struct appraisal *appraisal)
{
	const struct x509_text name = x509_common_name(leaf),
			       issuer_name = x509_common_name(issuer);
	const bool vlek = snp_report_is_vlek(report);

	if (strcmp(name.text, vlek ? "SEV-VLEK" : "SEV-VCEK") == 0 &&
	    (strncmp(issuer_name.text, ASVK_PREFIX, strlen(ASVK_PREFIX)) == 0) == vlek)
		return true;
	return appraisal_reject(
		appraisal, "snp.signer",
		"the report says that a %s signed it, but the certificate is \"%s\" from \"%s\"",
		signer_name(report), name.text, issuer_name.text);
}

static bool signature_check(const struct snp_report *report, const X509 *leaf,
			    struct appraisal *appraisal)
{
	const struct bytes message = { (const uint8_t *)report, offsetof(struct snp_report, r) };
	uint8_t pair[2 * SCALAR_SIZE];

	for (size_t i = 0; i < SCALAR_SIZE; i++) {
		pair[i] = report->r[SCALAR_SIZE - 1 - i];
		pair[SCALAR_SIZE + i] = report->s[SCALAR_SIZE - 1 - i];
	}
	return x509_ecdsa_verify(X509_get0_pubkey(leaf), EVP_sha384(), message,
				 (struct bytes){ pair, sizeof(pair) }) ||
	       appraisal_reject(appraisal, "snp.signature", "the %s did not sign this report",
				signer_name(report));
}

/* A key from old, broken firmware could otherwise sign a report that claims a new TCB. */
static bool tcb_check(const struct snp_report *report, const X509 *leaf,
		      const struct snp_product *product, struct appraisal *appraisal)
{
	for (size_t i = 0; i < SNP_COMPONENT_COUNT; i++) {
		struct bytes der = x509_extension(leaf, component_oids[i]);
		CLEANUP(ASN1_INTEGER_freep) ASN1_INTEGER *certified = NULL;
		int64_t value;

		if (product->tcb_bytes[i] < 0)
			continue;
		certified = der.data ? d2i_ASN1_INTEGER(NULL, &der.data, (long)der.len) : NULL;
		if (!certified || !ASN1_INTEGER_get_int64(&value, certified))
			return appraisal_reject(appraisal, "snp.tcb",
						"the certificate has no %s version",
						snp_component_names[i]);
		if (value != report->reported_tcb[product->tcb_bytes[i]])
			return appraisal_reject(
				appraisal, "snp.tcb",
				"the report has %s version %u, but the certificate is for %jd",
				snp_component_names[i], report->reported_tcb[product->tcb_bytes[i]],
				(intmax_t)value);
	}
	return true;
}

static bool hwid_check(const struct snp_report *report, const X509 *leaf,
		       const struct snp_product *product, struct appraisal *appraisal)
{
	const size_t size = product->hwid_size;
	struct bytes id = x509_extension(leaf, OID_HWID);

	/* A VLEK belongs to a cloud provider, not to a chip. */
	if (snp_report_is_vlek(report))
		return true;
	if (id.len == size + 2 && id.data[0] == V_ASN1_OCTET_STRING && id.data[1] == size)
		id = (struct bytes){ id.data + 2, size };
	if (id.len != size)
		return appraisal_reject(appraisal, "snp.chip_id",
					"the VCEK has no hardware id of %zu bytes", size);
	if (memcmp(id.data, report->chip_id, size) != 0 ||
	    !is_all_zero(report->chip_id + size, sizeof(report->chip_id) - size))
		return appraisal_reject(appraisal, "snp.chip_id",
					"the VCEK is for another chip, %s",
					x509_hex(id.data, id.len).text);
	return true;
}

bool snp_authenticate(const struct snp_report *report, const struct evidence *evidence,
		      const struct verify_context *context, const struct snp_product **ret_product,
		      struct appraisal *appraisal)
{
	cleanup_x509_list x509_list *chain = NULL;
	const struct snp_product *product;
	X509 *leaf, *issuer, *root;
	struct error error;

	if (chain_load(report, evidence, context, &chain, &error) < 0)
		return appraisal_reject(appraisal, "snp.chain", "%s", error.text);
	leaf = sk_X509_value(chain, 0);
	issuer = sk_X509_value(chain, 1);
	root = sk_X509_value(chain, 2);
	if (!signer_check(report, leaf, issuer, appraisal) ||
	    !signature_check(report, leaf, appraisal))
		return false;
	product = *ret_product = product_check(report, leaf, root, appraisal);
	if (!product || !tcb_check(report, leaf, product, appraisal) ||
	    !hwid_check(report, leaf, product, appraisal))
		return false;
	appraisal_claim(appraisal, "key_not_before",
			json_string(x509_date(x509_time(X509_get0_notBefore(leaf))).text));
	appraisal_claim(appraisal, "key_not_after",
			json_string(x509_date(x509_time(X509_get0_notAfter(leaf))).text));
	/* AMD's only CRL is the root's. A VCEK has serial 0, and is retired by a TCB floor. */
	return crl_check(&(struct crl_query){ .check = "snp.crl",
					      .stems = STEMS("crl"),
					      .stored = collateral_amd_crl(product->name,
									   signer_name(report)),
					      .issuer = root,
					      .certs = { issuer } },
			 evidence, context, appraisal);
}
