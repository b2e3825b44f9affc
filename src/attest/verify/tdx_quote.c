#include "attest/verify/cursor.h"
#include "attest/verify/tdx.h"

#define KEY_P256 2
#define TEE_TDX 0x81
#define PAIR_SIZE 64 /* r and s, or x and y */
#define DATA_PCK_CHAIN 5
#define DATA_QE_REPORT 6
#define USER_DATA_SIZE 20

static const uint8_t intel_vendor_id[] = { 0x93, 0x9a, 0x72, 0x33, 0xf7, 0x9c, 0x4c, 0xa9,
					   0x94, 0x0a, 0x0d, 0xb3, 0x95, 0x7f, 0x06, 0x07 };

static int header_parse(struct cursor *cursor, struct tdx_quote *quote, struct error *error)
{
	const unsigned int version = cursor_le(cursor, 2), key = cursor_le(cursor, 2);
	const unsigned int tee = cursor_le(cursor, 4);
	struct bytes vendor;

	cursor_take(cursor, 4);
	vendor = cursor_take(cursor, sizeof(intel_vendor_id));
	cursor_take(cursor, USER_DATA_SIZE);
	if (cursor->failed)
		return error_set(error, -EINVAL, "it is cut short in its header");
	if (version != 4 && version != 5)
		return error_set(error, -EINVAL, "version %u is not supported, only 4 and 5",
				 version);
	if (tee != TEE_TDX)
		return error_set(error, -EINVAL, "TEE type 0x%x is not TDX", tee);
	if (key != KEY_P256)
		return error_set(error, -EINVAL, "key type %u is not ECDSA P-256", key);
	if (memcmp(vendor.data, intel_vendor_id, vendor.len) != 0)
		return error_set(error, -EINVAL, "the QE's vendor %s is not Intel",
				 x509_hex(vendor.data, vendor.len).text);
	quote->version = version;
	return 0;
}

static int body_parse(struct cursor *cursor, struct tdx_quote *quote, struct error *error)
{
	const unsigned int type = quote->version == 4 ? TDX_BODY_1_0 : cursor_le(cursor, 2);
	const size_t size = type == TDX_BODY_1_5 ? sizeof(quote->body)
						 : offsetof(struct tdx_body, tee_tcb_svn2);
	const size_t declared = quote->version == 4 ? size : cursor_le(cursor, 4);
	const struct bytes body = cursor_take(cursor, size);

	if (!body.data)
		return error_set(error, -EINVAL, "it is cut short in its body");
	if (type != TDX_BODY_1_0 && type != TDX_BODY_1_5)
		return error_set(error, -EINVAL,
				 "body type %u is not supported, only 2 and 3 (TDX 1.0 and 1.5)",
				 type);
	if (declared != size)
		return error_set(error, -EINVAL, "a body of type %u has %zu bytes, not %zu", type,
				 size, declared);
	quote->body_type = type;
	memcpy(&quote->body, body.data, size);
	return 0;
}

/* Certification data of this type, which must fill the rest of what holds it. */
static int data_enter(struct cursor *cursor, unsigned int wanted, struct error *error)
{
	const unsigned int type = cursor_le(cursor, 2);
	const size_t size = cursor_le(cursor, 4);

	if (!cursor->failed && type != wanted)
		return error_set(error, -EINVAL,
				 "certification data of type %u is where type %u belongs", type,
				 wanted);
	if (cursor->failed || size != cursor->rest.len)
		return error_set(error, -EINVAL, "the lengths in its certification data disagree");
	return 0;
}

static int signatures_parse(struct bytes bytes, struct tdx_quote *quote, struct error *error)
{
	struct cursor cursor = { .rest = bytes };
	int r;

	quote->signature = cursor_take(&cursor, PAIR_SIZE);
	quote->attestation_key = cursor_take(&cursor, PAIR_SIZE);
	r = data_enter(&cursor, DATA_QE_REPORT, error);
	if (r < 0)
		return r;
	quote->qe_report = (const void *)cursor_take(&cursor, sizeof(*quote->qe_report)).data;
	quote->qe_signature = cursor_take(&cursor, PAIR_SIZE);
	quote->qe_authentication = cursor_take(&cursor, cursor_le(&cursor, 2));
	r = data_enter(&cursor, DATA_PCK_CHAIN, error);
	quote->chain = cursor.rest;
	return r;
}

int tdx_quote_parse(struct bytes bytes, struct tdx_quote *ret, struct error *error)
{
	struct cursor cursor = { .rest = bytes };
	struct bytes signatures;
	int r;

	*ret = (struct tdx_quote){};
	if ((r = header_parse(&cursor, ret, error)) < 0 ||
	    (r = body_parse(&cursor, ret, error)) < 0)
		return r;
	ret->signed_part = (struct bytes){ bytes.data, bytes.len - cursor.rest.len };
	signatures = cursor_take(&cursor, cursor_le(&cursor, 4));
	if (cursor.failed)
		return error_set(error, -EINVAL, "it is cut short in its signature data");
	ret->trailing = cursor.rest;
	return signatures_parse(signatures, ret, error);
}

#define CLAIM_HEX(field) appraisal_claim_hex(appraisal, #field, body->field, sizeof(body->field))
#define CLAIM_BITS(field)                  \
	appraisal_claim(appraisal, #field, \
			json_sprintf("0x%jx", (uintmax_t)bytes_le(body->field, 8)))

void tdx_quote_claim(const struct tdx_quote *quote, struct appraisal *appraisal)
{
	static const char *const rtmr_names[] = { "rtmr0", "rtmr1", "rtmr2", "rtmr3" };
	const struct tdx_body *body = &quote->body;

	appraisal_claim(appraisal, "version", json_integer(quote->version));
	appraisal_claim(appraisal, "body_type", json_integer(quote->body_type));
	appraisal_claim(appraisal, "trailing_bytes", json_integer((json_int_t)quote->trailing.len));
	appraisal_claim(appraisal, "debug", json_boolean(body->td_attributes[0] & 1));
	CLAIM_BITS(td_attributes);
	CLAIM_BITS(xfam);
	CLAIM_HEX(mrtd);
	CLAIM_HEX(mrconfigid);
	CLAIM_HEX(mrowner);
	CLAIM_HEX(mrownerconfig);
	for (size_t i = 0; i < RTMR_COUNT; i++)
		appraisal_claim_hex(appraisal, rtmr_names[i], body->rtmr[i], RTMR_SIZE);
	CLAIM_HEX(report_data);
	CLAIM_HEX(mrseam);
	CLAIM_HEX(tee_tcb_svn);
	if (quote->body_type == TDX_BODY_1_5) {
		CLAIM_HEX(tee_tcb_svn2);
		CLAIM_HEX(mrservicetd);
	}
	appraisal_claim(appraisal, "qe_svn",
			json_integer((json_int_t)bytes_le(quote->qe_report->isvsvn, 2)));
}
