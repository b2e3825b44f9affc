#include "attest/verify/cursor.h"
#include "attest/verify/snp.h"

#define VERSION_MIN 2
#define VERSION_CPUID 3
#define VERSION_MITIGATIONS 5
#define VERSION_MAX 5
#define ALGORITHM_P384 1
#define SIGNER_VLEK 1
#define SCALAR_SIZE 48

enum {
	MILAN,
	GENOA,
	TURIN
};

/* The places are in the order of enum snp_component. */
const struct snp_product snp_products[SNP_PRODUCT_COUNT] = {
	[MILAN] = { "milan", 0x19, 64, { -1, 0, 1, 6, 7 } },
	[GENOA] = { "genoa", 0x19, 64, { -1, 0, 1, 6, 7 } },
	[TURIN] = { "turin", 0x1a, 8, { 0, 1, 2, 3, 7 } },
};

static unsigned int signer_of(const struct snp_report *report)
{
	return report->key_info[0] >> 2 & 7;
}

bool snp_report_is_vlek(const struct snp_report *report)
{
	return signer_of(report) == SIGNER_VLEK;
}

int snp_report_parse(struct bytes bytes, const struct snp_report **ret, struct error *error)
{
	const struct snp_report *report = (const struct snp_report *)bytes.data;
	unsigned int version, algorithm;

	if (bytes.len != sizeof(*report))
		return error_set(error, -EINVAL, "it has %zu bytes, and a report has %zu",
				 bytes.len, sizeof(*report));
	version = SNP_NUMBER(report->version);
	algorithm = SNP_NUMBER(report->signature_algorithm);
	if (version < VERSION_MIN || version > VERSION_MAX)
		return error_set(error, -EINVAL, "version %u is not supported, only %d to %d",
				 version, VERSION_MIN, VERSION_MAX);
	if (signer_of(report) > SIGNER_VLEK || (report->key_info[0] & SNP_KEY_MASKED))
		return error_set(error, -EINVAL,
				 "it is signed by neither a VCEK nor a VLEK (key info 0x%x)",
				 report->key_info[0]);
	if (algorithm != ALGORITHM_P384)
		return error_set(error, -EINVAL, "signature algorithm %u is not ECDSA P-384",
				 algorithm);
	if (!is_all_zero(report->r + SCALAR_SIZE, sizeof(report->r) - SCALAR_SIZE) ||
	    !is_all_zero(report->s + SCALAR_SIZE, sizeof(report->s) - SCALAR_SIZE) ||
	    !is_all_zero(report->reserved3, sizeof(report->reserved3)))
		return error_set(error, -EINVAL, "the padding of its signature is not zero");
	*ret = report;
	return 0;
}

const struct snp_product *snp_report_product(const struct snp_report *report)
{
	const uint8_t family = report->cpuid[0], model = report->cpuid[1];

	if (SNP_NUMBER(report->version) < VERSION_CPUID)
		return NULL;
	if (family == 0x19 && model <= 0x0f)
		return &snp_products[MILAN];
	/* Bergamo and Siena are under Genoa's root. */
	if (family == 0x19 && (model <= 0x1f || model >> 4 == 0xa))
		return &snp_products[GENOA];
	return family == 0x1a && model <= 0x11 ? &snp_products[TURIN] : NULL;
}

static json_t *tcb_json(const uint8_t tcb[8], const struct snp_product *product)
{
	json_t *object = json_object();

	for (size_t i = 0; i < SNP_COMPONENT_COUNT; i++)
		if (product->tcb_bytes[i] >= 0)
			json_object_set_new(object, snp_component_names[i],
					    json_integer(tcb[product->tcb_bytes[i]]));
	return object;
}

static json_t *firmware_json(const uint8_t version[4])
{
	return json_sprintf("%u.%u.%u", version[2], version[1], version[0]);
}

#define CLAIM_HEX(field) \
	appraisal_claim_hex(appraisal, #field, report->field, sizeof(report->field))
#define CLAIM_NUMBER(field) \
	appraisal_claim(appraisal, #field, json_integer((json_int_t)SNP_NUMBER(report->field)))
#define CLAIM_BITS(field)                  \
	appraisal_claim(appraisal, #field, \
			json_sprintf("0x%jx", (uintmax_t)SNP_NUMBER(report->field)))

void snp_report_claim(const struct snp_report *report, const struct snp_product *product,
		      struct appraisal *appraisal)
{
	if (product)
		appraisal_claim(appraisal, "product", json_string(product->name));
	CLAIM_NUMBER(version);
	appraisal_claim(appraisal, "key",
			json_string(snp_report_is_vlek(report) ? "VLEK" : "VCEK"));
	CLAIM_BITS(policy);
	appraisal_claim(appraisal, "debug",
			json_boolean(SNP_NUMBER(report->policy) & SNP_POLICY_DEBUG));
	CLAIM_NUMBER(vmpl);
	CLAIM_BITS(platform_info);
	if (product) {
		appraisal_claim(appraisal, "reported_tcb", tcb_json(report->reported_tcb, product));
		appraisal_claim(appraisal, "current_tcb", tcb_json(report->current_tcb, product));
		appraisal_claim(appraisal, "committed_tcb",
				tcb_json(report->committed_tcb, product));
		appraisal_claim(appraisal, "launch_tcb", tcb_json(report->launch_tcb, product));
	}
	CLAIM_HEX(cpuid);
	appraisal_claim(appraisal, "firmware", firmware_json(report->current_firmware));
	appraisal_claim(appraisal, "committed_firmware", firmware_json(report->committed_firmware));
	CLAIM_HEX(measurement);
	CLAIM_HEX(report_data);
	CLAIM_HEX(host_data);
	CLAIM_HEX(chip_id);
	CLAIM_NUMBER(guest_svn);
	CLAIM_HEX(family_id);
	CLAIM_HEX(image_id);
	CLAIM_HEX(id_key_digest);
	CLAIM_HEX(author_key_digest);
	CLAIM_HEX(report_id);
	if (SNP_NUMBER(report->version) >= VERSION_MITIGATIONS) {
		CLAIM_BITS(launch_mitigations);
		CLAIM_BITS(current_mitigations);
	}
}
