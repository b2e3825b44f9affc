/*
 * The two decisions. Attesting proves only that real hardware answered this challenge for this key.
 * Whether that machine may have a key is decided at each release, by that key's policy of the
 * moment.
 */
#include <string.h>

#include "attest/broker/server.h"
#include "attest/jose/jwt.h"
#include "attest/verify/verify.h"
#include "base/clock.h"
#include "base/notes.h"

#define REASONS_MAX 16
#define DETAIL_SIZE 2048

static void session_appraise(const struct broker_request *request, const struct reference *policy,
			     struct appraisal *appraisal)
{
	const struct wire_attestation *sent = &request->session->attestation;
	const struct verify_context context = {
		.reference = policy,
		.at = time(NULL),
		.store = request->broker->options.collateral,
		.report_data = { sent->report_data, sizeof(sent->report_data) },
		.nonce = { sent->gpu_nonce, sizeof(sent->gpu_nonce) },
	};
	struct error error;

	appraisal_start(appraisal, &context);
	if (keystore_check_policy(request->broker->store, policy, "the policy", &error) < 0)
		appraisal_reject(appraisal, "policy.environment", "%s", error.text);
	else
		machine_verify(request->session->tee, &sent->cpu, &sent->gpus, &context, appraisal);
}

void broker_appraise(struct broker_request *request, const struct reference *policy,
		     struct appraisal *appraisal)
{
	session_appraise(request, policy ?: &reference_defaults, appraisal);
}

static bool is_from(const json_t *reason, const char *prefix)
{
	return strncmp(json_string_value(reason) ?: "", prefix, strlen(prefix)) == 0;
}

/* The first few, without those that only say that no key's policy was applied, if asked. */
static json_t *reasons_of(const struct appraisal *appraisal, bool without_policy)
{
	json_t *reasons = json_array(), *reason;
	size_t i;

	json_array_foreach(appraisal->reasons, i, reason)
		if (json_array_size(reasons) < REASONS_MAX &&
		    !(without_policy && is_from(reason, "policy.")))
			json_array_append(reasons, reason);
	return reasons;
}

/* Takes both. */
static void reasons_deny(struct broker_request *request, const char *event, json_t *details,
			 const char *kind, json_t *reasons)
{
	char text[DETAIL_SIZE] = "";
	const json_t *reason;
	size_t i;

	json_array_foreach(reasons, i, reason)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%s", i ? "; " : "",
			 json_string_value(reason));
	json_object_set_new(details, "reasons", reasons);
	request_deny(request, event, details, 401, kind, text);
}

static void unrecorded_refuse(struct broker_request *request)
{
	broker_refuse(request, HTTP_SERVUNAVAIL, "Unavailable",
		      "the broker cannot write its audit log");
}

/* The roots that any policy of a test store names. */
static json_t *test_roots_gather(const struct broker *broker)
{
	cleanup_json json_t *ids = NULL;
	json_t *roots = json_array(), *value;
	struct error ignored;
	const char *root;
	size_t i;

	json_object_foreach(broker->test_roots, root, value)
		json_array_append_new(roots, json_string(root));
	record_list(broker->store->folder, &ids, &ignored);
	json_array_foreach(ids, i, value) {
		cleanup_reference struct reference *policy = NULL;
		cleanup_json json_t *record = NULL;

		if (record_load(broker->store->folder, json_string_value(value), &record,
				&ignored) == 0 &&
		    keystore_policy(broker->store, record, &policy, &ignored) == 0 && policy)
			json_array_extend(roots, policy->test_roots);
	}
	return roots;
}

/* Under the vendors' roots, or in a test store under its policies' roots. */
static void origin_appraise(const struct broker_request *request, struct appraisal *appraisal)
{
	cleanup_json json_t *roots =
		request->broker->store->test ? test_roots_gather(request->broker) : NULL;
	cleanup_appraisal struct appraisal real = {};
	struct reference trial = reference_defaults;

	if (json_array_size(roots)) {
		trial.test = true;
		trial.test_roots = roots;
	}
	session_appraise(request, &trial, appraisal);
	if (appraisal->authentic || !trial.test)
		return;
	session_appraise(request, &reference_defaults, &real);
	if (real.authentic) {
		const struct appraisal other = *appraisal;

		*appraisal = real;
		real = other;
	}
}

static bool is_bound(const struct appraisal *appraisal)
{
	const json_t *reason;
	size_t i;

	json_array_foreach(appraisal->reasons, i, reason)
		if (is_from(reason, "snp.report_data:") || is_from(reason, "tdx.report_data:") ||
		    is_from(reason, "nvidia.nonce:"))
			return false;
	return true;
}

static char *token_make(const struct broker *broker, const struct session *session, bool affirming)
{
	const json_int_t now = time(NULL);
	cleanup_json json_t *claims = json_pack(
		"{ss ss ss sI sI sI sO s{ss ss} s{s{ss s{s{ss sO}}}}}", "iss", "gpuguard-attest",
		"eat_profile", "tag:github.com,2023:veraison/ear", "jti", session->id, "iat", now,
		"nbf", now, "exp", now + (json_int_t)broker->options.session_s, "tee-pubkey",
		session->attestation.key, "ear.verifier-id", "developer", "gpuguard", "build",
		broker->store->test ? "test" : "production", "submods", "cpu0", "ear.status",
		affirming ? "affirming" : "warning", "ear.veraison.annotated-evidence",
		"runtime_data_claims", "nonce", session->nonce, "tee-pubkey",
		session->attestation.key);

	return claims ? jwt_sign(broker->token_key, claims) : NULL;
}

/* What tells an operator which machine and image this was. */
static json_t *machine_describe(const struct session *session, const struct appraisal *appraisal)
{
	static const char *const names[] = { "chip_id", "measurement", "host_data", "fmspc",
					     "ppid",    "mrtd",        "rtmr3",     "mrconfigid" };
	const json_t *claims = json_object_get(appraisal->claims, session->tee);
	json_t *machine = json_object();

	for (size_t i = 0; appraisal->authentic && i < ARRAY_SIZE(names); i++)
		json_object_set(machine, names[i], json_object_get(claims, names[i]));
	return machine;
}

static void evidence_judge(struct broker_request *request)
{
	struct session *session = request->session;
	struct broker *broker = request->broker;
	cleanup_appraisal struct appraisal appraisal = {};
	json_t *details, *reasons;
	bool affirming;

	origin_appraise(request, &appraisal);
	details = json_pack("{so}", "machine", machine_describe(session, &appraisal));
	reasons = reasons_of(&appraisal, true);
	session->state = SESSION_REJECTED;
	session->expires = deadline_after(broker->options.session_s);
	session_weigh(&broker->sessions, session);
	if (!appraisal.authentic || !is_bound(&appraisal)) {
		reasons_deny(request, "attest", details, "AttestationError", reasons);
		return;
	}
	affirming = json_array_size(reasons) == 0;
	json_object_set_new(details, "warnings", reasons);
	if (broker_audit(broker, request, "attest", "allowed", details) < 0) {
		unrecorded_refuse(request);
		return;
	}
	session->token = token_make(broker, session, affirming);
	if (session->token)
		session->state = SESSION_ATTESTED;
	broker_reply(request, json_pack("{ss}", "token", session->token));
}

void protocol_attest(struct broker_request *request)
{
	struct session *session = request->session;
	struct error error;

	if (session->state == SESSION_ATTESTED) {
		broker_reply(request, json_pack("{ss}", "token", session->token));
		return;
	}
	if (session->state != SESSION_CHALLENGED) {
		request_deny(request, "attest", NULL, 401, "AttestationError",
			     "session.nonce: the challenge has been used");
		return;
	}
	session->state = SESSION_SPENT;
	if (wire_attestation_decode(session->tee, session->nonce, request->body,
				    &session->attestation, &error) < 0 ||
	    jwk_decode(session->attestation.key, &session->key, &error) < 0) {
		wire_attestation_done(&session->attestation);
		session->attestation = (struct wire_attestation){};
		request_deny(request, "attest", NULL, 401, "AttestationError", error.text);
		return;
	}
	evidence_judge(request);
}

/* Takes details. The record is on the disk before the key is in a reply. */
static void key_send(struct broker_request *request, const json_t *record, uint32_t version,
		     json_t *details)
{
	cleanup_json json_t *jwe = NULL;
	cleanup_key struct key key = {};
	struct error error;
	int r = keystore_unwrap(request->broker->store, record, version, &key, &error);

	if (r == 0 || version)
		json_object_set_new(details, "version", json_integer(version ?: key.version));
	if (r == -ENOENT)
		request_deny(request, "key.release", details, HTTP_NOTFOUND, "ResourceNotFound",
			     error.text);
	else if (r == -EKEYREVOKED)
		request_deny(request, "key.release", details, 401, "PolicyDeny", error.text);
	else if (r < 0 || jwe_encrypt(request->session->key, (struct bytes){ key.secret, KEY_SIZE },
				      &jwe, &error) < 0)
		request_fail(request, "key.release", details, &error);
	else if (broker_audit(request->broker, request, "key.release", "allowed", details) < 0)
		unrecorded_refuse(request);
	else
		broker_reply(request, TAKE_PTR(jwe));
}

static void key_release(struct broker_request *request, const char *id, uint32_t version)
{
	struct keystore *store = request->broker->store;
	cleanup_appraisal struct appraisal appraisal = {};
	cleanup_reference struct reference *policy = NULL;
	json_t *details = json_pack("{ss}", "key", id);
	cleanup_json json_t *record = NULL;
	struct error error;
	int r = record_load(store->folder, id, &record, &error);

	if (r == -ENOENT) {
		request_deny(request, "key.release", details, HTTP_NOTFOUND, "ResourceNotFound",
			     error.text);
		return;
	}
	if (r < 0 || keystore_policy(store, record, &policy, &error) < 0) {
		request_fail(request, "key.release", details, &error);
		return;
	}
	if (!policy) {
		request_deny(request, "key.release", details, 401, "PolicyDeny",
			     "policy.missing: the key has no policy, so it is released to nobody");
		return;
	}
	session_appraise(request, policy, &appraisal);
	json_object_set_new(details, "policy", json_string(policy->digest));
	json_object_set_new(details, "machine", machine_describe(request->session, &appraisal));
	if (appraisal_accepted(&appraisal))
		key_send(request, record, version, details);
	else
		reasons_deny(request, "key.release", details, "PolicyDeny",
			     reasons_of(&appraisal, false));
}

void protocol_resource(struct broker_request *request, const char *path, const char *query)
{
	static const char parameter[] = "version=";
	const uint32_t version = strncmp(query, parameter, strlen(parameter)) == 0
					 ? record_version_parse(query + strlen(parameter))
					 : 0;
	char id[KEY_ID_SIZE];
	struct error error;

	if (!strchr(path, '/') || key_id_parse(path, id, &error) < 0 || (*query && !version))
		request_deny(request, "key.release", NULL, HTTP_NOTFOUND, "InvalidRequestPath",
			     "a resource is REPOSITORY/TYPE/TAG, with or without ?version=NUMBER");
	else if (!request->session || request->session->state != SESSION_ATTESTED)
		request_deny(request, "key.release", json_pack("{ss}", "key", id), 401,
			     "UnAuthenticatedCookie",
			     request->session ? "the session has not attested"
					      : "the session is unknown or has expired");
	else
		key_release(request, id, version);
}
