#include "attest/collateral/refresh.h"

#include <string.h>

#include "base/text.h"

static void result_set(struct refresh *refresh, const struct item *item, const char *state,
		       const struct validity *validity, const char *detail)
{
	cleanup_free char *safe = detail ? text_escape(detail, strlen(detail)) : NULL;

	json_object_set_new(refresh->results, item->name.path,
			    json_pack("{ss ss* ss*}", "state", state, "until",
				      validity ? x509_date(validity->until).text : NULL, "detail",
				      safe));
}

static bool stored_judge(const struct refresh *refresh, const struct item *item,
			 struct validity *ret)
{
	cleanup_service_reply struct service_reply file = {};
	const char *store = refresh->context.store;
	struct error error;

	return collateral_get(store, item->name, &file.body, &error) == 0 &&
	       (!item->request.header ||
		collateral_get(store, item->header_name, &file.header, &error) == 0) &&
	       item->judge(item, &file, &refresh->context, ret, &error) == 0;
}

static int item_fetch(struct refresh *refresh, const struct item *item,
		      const struct validity *stored, struct validity *ret, struct error *error)
{
	cleanup_service_reply struct service_reply reply = {};
	cleanup_bytes struct bytes unwrapped = {};
	const char *store = refresh->context.store;
	struct error cause;
	int r = service_ask(&refresh->services[item->service], &item->request, &reply, error);

	if (r < 0)
		return r;
	if (!refresh->clock_fixed)
		refresh->context.at = time(NULL);
	if (item->request.header && !reply.header.len)
		return error_set(error, -EINVAL, "the answer has no header %s",
				 item->request.header);
	r = item->judge(item, &reply, &refresh->context, ret, &cause);
	if (r < 0)
		return error_set(error, r, "the answer is refused: %s", cause.text);
	/* A mirror that lags could otherwise take a revocation back. */
	if (stored && ret->from < stored->from)
		return error_set(error, -ESTALE,
				 "the answer dates from %s, before the store's file",
				 x509_date(ret->from).text);
	if (item->unwrap && (r = item->unwrap(reply.body, &unwrapped, error)) < 0)
		return r;
	if (item->request.header &&
	    (r = collateral_put(store, item->header_name, reply.header, error)) < 0)
		return r;
	return collateral_put(store, item->name, item->unwrap ? unwrapped : reply.body, error);
}

bool refresh_item(struct refresh *refresh, const struct item *item)
{
	const json_t *earlier = json_object_get(refresh->results, item->name.path);
	struct validity stored = {}, fetched = {};
	struct error error;
	bool have;

	if (earlier)
		return json_object_get(earlier, "until");
	have = stored_judge(refresh, item, &stored);
	if (have && !refresh->force && !stored.suspect &&
	    difftime(stored.until, refresh->context.at) > refresh->margin_s) {
		result_set(refresh, item, "cached", &stored, stored.detail);
		return true;
	}
	if (item_fetch(refresh, item, have ? &stored : NULL, &fetched, &error) < 0) {
		result_set(refresh, item, "failed", have ? &stored : NULL, error.text);
		return have;
	}
	if (fetched.until < refresh->context.at)
		result_set(refresh, item, "failed", &fetched, "the service's own file is stale");
	else
		result_set(refresh, item, "fetched", &fetched, fetched.detail);
	return true;
}

static int crl_judge(const struct item *item, const struct service_reply *file,
		     const struct verify_context *context, struct validity *ret,
		     struct error *error)
{
	cleanup_x509_crl X509_CRL *crl = NULL;
	const X509 *issuer = item->subject;
	int r = x509_crl_read(file->body, &crl, error);

	(void)context;
	if (r < 0)
		return r;
	if (X509_CRL_verify(crl, X509_get0_pubkey(issuer)) != 1)
		return error_set(error, -EKEYREJECTED, "the CRL is not signed by \"%s\"",
				 x509_common_name(issuer).text);
	ret->from = x509_time(X509_CRL_get0_lastUpdate(crl));
	ret->until = x509_time(X509_CRL_get0_nextUpdate(crl));
	return 0;
}

bool refresh_crl(struct refresh *refresh, struct collateral_name name, enum service_id service,
		 const char *path, const X509 *issuer)
{
	return refresh_item(refresh, &(struct item){ .name = name,
						     .service = service,
						     .request.path = path,
						     .judge = crl_judge,
						     .subject = issuer });
}
