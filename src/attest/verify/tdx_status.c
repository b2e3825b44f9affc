#include "attest/verify/tdx_status.h"

#include <string.h>

#include "attest/verify/tdx.h"
#include "base/notes.h"

/* A platform's versions, in the order in which Intel ranks levels. */
#define PCESVN_AT TDX_SVN_COUNT
#define TEE_AT (PCESVN_AT + 1)
#define VERSION_COUNT (TEE_AT + TDX_SVN_COUNT)

/* The first bytes of TEE_TCB_SVN. */
#define MODULE_SVN 0
#define MODULE_VERSION 1

static const char *const status_names[] = { TDX_ALLOWABLE_STATUSES, "Revoked", "unknown",
					    "no matching level" };

/* The levels that matched; NULL for none. A module of version 0 has no levels. */
struct levels {
	const json_t *platform, *module, *qe;
	bool module_has_levels;
};

static enum tdx_status level_status(const json_t *level)
{
	if (!level)
		return TDX_NO_LEVEL;
	for (enum tdx_status status = 0; status < TDX_UNKNOWN; status++)
		if (strcmp(json_text_at(level, "tcbStatus"), status_names[status]) == 0)
			return status;
	return TDX_UNKNOWN;
}

/* A missing version is one that nothing reaches. */
static json_int_t version_of(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_integer(value) ? json_integer_value(value) : INT64_MAX;
}

static void level_versions(const json_t *level, json_int_t versions[VERSION_COUNT])
{
	const json_t *tcb = json_object_get(level, "tcb");

	versions[PCESVN_AT] = version_of(tcb, "pcesvn");
	for (size_t i = 0; i < TDX_SVN_COUNT; i++) {
		versions[i] = version_of(
			json_array_get(json_object_get(tcb, "sgxtcbcomponents"), i), "svn");
		versions[TEE_AT + i] = version_of(
			json_array_get(json_object_get(tcb, "tdxtcbcomponents"), i), "svn");
	}
}

static bool versions_reached(const json_int_t *versions, const struct tdx_pck *pck,
			     const uint8_t *tee_svns)
{
	for (size_t i = 0; i < TDX_SVN_COUNT; i++) {
		/* A module that has a version is judged by its own levels. */
		const bool is_module = i <= MODULE_VERSION && tee_svns[MODULE_VERSION];

		if (pck->svns[i] < versions[i] ||
		    (!is_module && tee_svns[i] < versions[TEE_AT + i]))
			return false;
	}
	return pck->pcesvn >= versions[PCESVN_AT];
}

static bool versions_above(const json_int_t *one, const json_int_t *other)
{
	for (size_t i = 0; i < VERSION_COUNT; i++)
		if (one[i] != other[i])
			return one[i] > other[i];
	return false;
}

static const json_t *platform_level(const json_t *tcb_info, const struct tdx_pck *pck,
				    const uint8_t *tee_svns)
{
	const json_t *levels = json_object_get(tcb_info, "tcbLevels"), *best = NULL;
	json_int_t versions[VERSION_COUNT], best_versions[VERSION_COUNT] = {};

	for (size_t i = 0; i < json_array_size(levels); i++) {
		level_versions(json_array_get(levels, i), versions);
		if (versions_reached(versions, pck, tee_svns) &&
		    (!best || versions_above(versions, best_versions))) {
			best = json_array_get(levels, i);
			memcpy(best_versions, versions, sizeof(versions));
		}
	}
	return best;
}

/* Of a module or an enclave, which each have one version. */
static const json_t *identity_level(const json_t *identity, json_int_t svn)
{
	const json_t *levels = json_object_get(identity, "tcbLevels"), *best = NULL;
	json_int_t best_svn = -1;

	for (size_t i = 0; i < json_array_size(levels); i++) {
		const json_t *level = json_array_get(levels, i);
		const json_int_t own = version_of(json_object_get(level, "tcb"), "isvsvn");

		if (own <= svn && own > best_svn) {
			best = level;
			best_svn = own;
		}
	}
	return best;
}

static const json_t *module_identity(const json_t *tcb_info, uint8_t version)
{
	const json_t *identities = json_object_get(tcb_info, "tdxModuleIdentities");
	char id[16];

	if (version == 0)
		return json_object_get(tcb_info, "tdxModule");
	snprintf(id, sizeof(id), "TDX_%02X", version);
	for (size_t i = 0; i < json_array_size(identities); i++)
		if (strcasecmp(json_text_at(json_array_get(identities, i), "id"), id) == 0)
			return json_array_get(identities, i);
	return NULL;
}

static bool hex_at(const json_t *object, const char *key, size_t size, struct bytes *ret)
{
	const char *text = json_text_at(object, key);

	return bytes_decode(text, strlen(text), ENCODING_HEX, ret) == 0 && ret->len == size;
}

/* Whether a field equals the identity's value of that name, under the mask if one is named. */
static bool field_matches(const json_t *identity, const char *key, const char *mask_key,
			  const uint8_t *field, size_t size)
{
	cleanup_bytes struct bytes value = {}, mask = {};

	if (!hex_at(identity, key, size, &value) ||
	    (mask_key && !hex_at(identity, mask_key, size, &mask)))
		return false;
	for (size_t i = 0; i < size; i++)
		if ((field[i] ^ value.data[i]) & (mask_key ? mask.data[i] : 0xff))
			return false;
	return true;
}

#define MATCHES(key, mask_key, field) field_matches(identity, key, mask_key, field, sizeof(field))

static bool qe_check(const struct tdx_qe_report *report, const json_t *identity,
		     struct appraisal *appraisal)
{
	const char *differs = NULL;

	if (!MATCHES("mrsigner", NULL, report->mrsigner))
		differs = "MRSIGNER";
	else if (version_of(identity, "isvprodid") != (json_int_t)bytes_le(report->isvprodid, 2))
		differs = "ISVPRODID";
	else if (!MATCHES("attributes", "attributesMask", report->attributes))
		differs = "ATTRIBUTES";
	else if (!MATCHES("miscselect", "miscselectMask", report->miscselect))
		differs = "MISCSELECT";
	return !differs ||
	       appraisal_reject(appraisal, "tdx.qe_identity",
				"the quoting enclave's %s is not that of Intel's", differs);
}

/* A version that the TCB info does not list is left for the levels to reject. */
static bool module_check(const struct tdx_body *body, const json_t *tcb_info,
			 struct appraisal *appraisal)
{
	const json_t *identity = module_identity(tcb_info, body->tee_tcb_svn[MODULE_VERSION])
					 ?: module_identity(tcb_info, 0);
	const char *differs = NULL;

	if (!MATCHES("mrsigner", NULL, body->mrsignerseam))
		differs = "MRSIGNERSEAM";
	else if (!MATCHES("attributes", "attributesMask", body->seam_attributes))
		differs = "SEAMATTRIBUTES";
	return !differs || appraisal_reject(appraisal, "tdx.module",
					    "the TDX module's %s is not that of Intel's", differs);
}

static struct levels levels_find(const struct tdx_quote *quote, const struct tdx_pck *pck,
				 const uint8_t *tee_svns, const json_t *tcb_info,
				 const json_t *qe_identity)
{
	const uint8_t version = tee_svns[MODULE_VERSION];

	return (struct levels){
		.platform = platform_level(tcb_info, pck, tee_svns),
		.module = identity_level(module_identity(tcb_info, version), tee_svns[MODULE_SVN]),
		.qe = identity_level(qe_identity,
				     (json_int_t)bytes_le(quote->qe_report->isvsvn, 2)),
		.module_has_levels = version != 0,
	};
}

static bool needs_configuration(enum tdx_status status)
{
	return status == TDX_CONFIGURATION || status == TDX_CONFIGURATION_AND_HARDENING ||
	       status == TDX_RELAUNCH_AND_CONFIGURATION ||
	       status == TDX_OUT_OF_DATE_AND_CONFIGURATION;
}

static enum tdx_status statuses_merge(enum tdx_status one, enum tdx_status other)
{
	const enum tdx_status worse = one > other ? one : other;

	if (one == TDX_REVOKED || other == TDX_REVOKED)
		return TDX_REVOKED;
	if (worse == TDX_OUT_OF_DATE && (needs_configuration(one) || needs_configuration(other)))
		return TDX_OUT_OF_DATE_AND_CONFIGURATION;
	return worse;
}

static enum tdx_status levels_status(const struct levels *levels)
{
	enum tdx_status status =
		statuses_merge(level_status(levels->platform), level_status(levels->qe));

	return levels->module_has_levels ? statuses_merge(status, level_status(levels->module))
					 : status;
}

/* The module can be updated under a running TD, which then has both versions in its quote. */
static enum tdx_status relaunch_merge(const struct levels *launch, const struct levels *current)
{
	const enum tdx_status then = levels_status(launch), now = levels_status(current);

	if (then >= TDX_REVOKED || now >= TDX_RELAUNCH ||
	    level_status(launch->module) != TDX_OUT_OF_DATE)
		return statuses_merge(then, now);
	return needs_configuration(then) || needs_configuration(now)
		       ? TDX_RELAUNCH_AND_CONFIGURATION
		       : TDX_RELAUNCH;
}

/* Sorted, and each once. */
static void advisories_add(json_t *sorted, const json_t *level)
{
	const json_t *ids = json_object_get(level, "advisoryIDs");

	for (size_t i = 0; i < json_array_size(ids); i++) {
		const char *id = json_string_value(json_array_get(ids, i)) ?: "";
		size_t at = 0;
		int order = 1;

		while (at < json_array_size(sorted) &&
		       (order = strcmp(id, json_string_value(json_array_get(sorted, at)))) > 0)
			at++;
		if (*id && order != 0)
			json_array_insert_new(sorted, at, json_line(id));
	}
}

static const char *module_status_name(const struct levels *levels)
{
	return levels->module_has_levels ? status_names[level_status(levels->module)]
					 : "no level (version 0)";
}

static void levels_claim(const struct levels *levels, enum tdx_status status,
			 struct appraisal *appraisal)
{
	json_t *advisories = json_array();

	advisories_add(advisories, levels->platform);
	advisories_add(advisories, levels->module);
	advisories_add(advisories, levels->qe);
	appraisal_claim(appraisal, "status", json_string(status_names[status]));
	appraisal_claim(appraisal, "platform_status",
			json_string(status_names[level_status(levels->platform)]));
	appraisal_claim(appraisal, "module_status", json_string(module_status_name(levels)));
	appraisal_claim(appraisal, "qe_status",
			json_string(status_names[level_status(levels->qe)]));
	appraisal_claim(appraisal, "advisories", advisories);
}

static void status_judge(const struct levels *levels, enum tdx_status status, const json_t *allowed,
			 struct appraisal *appraisal)
{
	struct error parts;

	if (allowed ? status < TDX_REVOKED && reference_allows(allowed, status_names[status])
		    : status == TDX_UP_TO_DATE)
		return;
	error_set(&parts, 0, "platform: %s; module: %s; QE: %s",
		  status_names[level_status(levels->platform)], module_status_name(levels),
		  status_names[level_status(levels->qe)]);
	if (status == TDX_NO_LEVEL)
		appraisal_reject(
			appraisal, "tdx.tcb_status",
			"no TCB level matches: the versions are older than any that Intel lists (%s)",
			parts.text);
	else if (status >= TDX_REVOKED)
		appraisal_reject(appraisal, "tdx.tcb_status", "the TCB's status is %s (%s)",
				 status_names[status], parts.text);
	else
		appraisal_reject(appraisal, "tdx.tcb_status", "the TCB's status is %s, not %s (%s)",
				 status_names[status],
				 allowed ? "one of the policy's tdx.statuses" : "UpToDate",
				 parts.text);
}

bool tdx_status_check(const struct tdx_quote *quote, const struct tdx_pck *pck,
		      const json_t *tcb_info, const json_t *qe_identity,
		      const struct verify_context *context, struct appraisal *appraisal)
{
	const struct tdx_body *body = &quote->body;
	const struct levels launch =
		levels_find(quote, pck, body->tee_tcb_svn, tcb_info, qe_identity);
	enum tdx_status status = levels_status(&launch);

	if (!qe_check(quote->qe_report, qe_identity, appraisal) ||
	    !module_check(body, tcb_info, appraisal))
		return false;
	if (quote->body_type == TDX_BODY_1_5) {
		const struct levels current =
			levels_find(quote, pck, body->tee_tcb_svn2, tcb_info, qe_identity);

		status = relaunch_merge(&launch, &current);
	}
	levels_claim(&launch, status, appraisal);
	status_judge(&launch, status, verify_reference(context)->tdx.statuses, appraisal);
	return true;
}
