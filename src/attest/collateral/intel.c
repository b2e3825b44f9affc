/* From Intel's provisioning certification service: the TCB info, the QE identity and two CRLs. */
#include <string.h>

#include "attest/collateral/refresh.h"
#include "attest/verify/date.h"
#include "attest/verify/source.h"
#include "attest/verify/tdx.h"

struct document {
	const char *member, *id, *fmspc;
};

static int chain_read(struct bytes file, int length, const struct verify_context *context,
		      x509_list **ret, struct error *error)
{
	cleanup_x509_list x509_list *pool = NULL;
	int r;

	if ((r = x509_list_read(file, &pool, error)) < 0 ||
	    (r = x509_chain_verify(x509_list_leaf(pool), pool, ROOT_INTEL, context, ret, error)) <
		    0)
		return r;
	if (sk_X509_num(*ret) != length)
		return error_set(error, -EINVAL, "the chain has %d certificates, not %d",
				 sk_X509_num(*ret), length);
	return 0;
}

static int document_judge(const struct item *item, const struct service_reply *file,
			  const struct verify_context *context, struct validity *ret,
			  struct error *error)
{
	const struct document *wanted = item->subject;
	cleanup_bytes struct bytes text = {}, signature = {};
	cleanup_x509_list x509_list *chain = NULL;
	cleanup_json json_t *document = NULL;
	int r = chain_read(file->header, 2, context, &chain, error)
			?: tdx_envelope_open(file->body, wanted->member, &text, &signature, error);

	if (r < 0)
		return r;
	if (!x509_ecdsa_verify(X509_get0_pubkey(sk_X509_value(chain, 0)), EVP_sha256(), text,
			       signature))
		return error_set(error, -EKEYREJECTED, "\"%s\" did not sign it",
				 x509_common_name(sk_X509_value(chain, 0)).text);
	document = json_loadb((const char *)text.data, text.len, JSON_REJECT_DUPLICATES, NULL);
	if (strcmp(json_text_at(document, "id"), wanted->id) != 0 ||
	    strcasecmp(json_text_at(document, "fmspc"), wanted->fmspc) != 0)
		return error_set(error, -EINVAL, "it has the id \"%s\" and the FMSPC \"%s\"",
				 json_text_at(document, "id"), json_text_at(document, "fmspc"));
	if (date_parse(json_text_at(document, "issueDate"), &ret->from) < 0 ||
	    date_parse(json_text_at(document, "nextUpdate"), &ret->until) < 0)
		return error_set(error, -EINVAL, "it does not say how long it is valid");
	return 0;
}

static void documents_refresh(struct refresh *refresh, const struct tdx_pck *pck)
{
	const struct x509_text fmspc = x509_hex(pck->fmspc, sizeof(pck->fmspc));
	char path[256];
	struct item item = { .name = collateral_intel_tcb_info(pck->fmspc),
			     .header_name = collateral_intel_tcb_chain(),
			     .service = SERVICE_INTEL,
			     .request = { .path = path, .header = "TCB-Info-Issuer-Chain" },
			     .judge = document_judge,
			     .subject = &(struct document){ "tcbInfo", "TDX", fmspc.text } };

	snprintf(path, sizeof(path), "/tdx/certification/v4/tcb?fmspc=%s", fmspc.text);
	refresh_item(refresh, &item);

	item.name = collateral_intel_qe_identity();
	item.request.path = "/tdx/certification/v4/qe/identity";
	item.request.header = "SGX-Enclave-Identity-Issuer-Chain";
	item.subject = &(struct document){ "enclaveIdentity", "TD_QE", "" };
	refresh_item(refresh, &item);
}

int refresh_tdx(struct refresh *refresh, const struct evidence *evidence, struct error *error)
{
	cleanup_x509_list x509_list *chain = NULL;
	cleanup_source struct source file = {};
	struct tdx_quote quote;
	struct error cause;
	struct tdx_pck pck;
	const char *ca;
	char path[128];
	int r = source_from_evidence(evidence, STEMS("quote"), &file, error);

	if (r <= 0)
		return r ?: error_set(error, -ENOENT, "quote.bin is missing");
	if ((r = tdx_quote_parse(file.bytes, &quote, &cause)) < 0 ||
	    (r = chain_read(quote.chain, 3, &refresh->context, &chain, &cause)) < 0 ||
	    (r = tdx_pck_parse(x509_extension(sk_X509_value(chain, 0), TDX_PCK_OID), &pck,
			       &cause)) < 0)
		return error_set(error, r, "%s: %s", file.name, cause.text);

	documents_refresh(refresh, &pck);
	ca = strstr(x509_common_name(sk_X509_value(chain, 1)).text, "Processor") ? "processor"
										 : "platform";
	snprintf(path, sizeof(path), "/sgx/certification/v4/pckcrl?ca=%s&encoding=der", ca);
	refresh_crl(refresh, collateral_intel_pck_crl(ca), SERVICE_INTEL, path,
		    sk_X509_value(chain, 1));
	/* A CRL, despite its name. */
	refresh_crl(refresh, collateral_intel_root_crl(), SERVICE_INTEL_ROOT, "/IntelSGXRootCA.der",
		    sk_X509_value(chain, 2));
	return 0;
}
