#include "attest/verify/guest.h"

#include "attest/verify/cursor.h"
#include "attest/verify/guard_log.h"
#include "attest/verify/tpm_quote.h"
#include "attest/verify/x509.h"

static void report_data_check(const struct guest *guest, struct bytes expected, const char *whose,
			      struct appraisal *appraisal)
{
	char check[32];

	if (!expected.data)
		return;
	if (expected.len <= REPORT_DATA_SIZE &&
	    memcmp(guest->report_data, expected.data, expected.len) == 0 &&
	    is_all_zero(guest->report_data + expected.len, REPORT_DATA_SIZE - expected.len))
		return;
	snprintf(check, sizeof(check), "%s.report_data", guest->tee);
	appraisal_reject(appraisal, check, "%s is not %s nonce, %s",
			 x509_hex(guest->report_data, REPORT_DATA_SIZE).text, whose,
			 x509_hex(expected.data, expected.len).text);
}

static void digest_check(const uint8_t *digest, const struct reference_guard *guard,
			 struct appraisal *appraisal)
{
	appraisal_expect(appraisal, "guard.digest", "guard.digests", guard->digests,
			 x509_hex(digest, GUARD_DIGEST_SIZE).text);
}

static void claim_add(const uint8_t *digest, const struct reference_guard *guard, size_t events,
		      struct appraisal *appraisal)
{
	appraisal_claim(appraisal, "guard",
			json_pack("{ss ss* sI}", "binding", guard_binding_names[guard->binding],
				  "digest",
				  digest ? x509_hex(digest, GUARD_DIGEST_SIZE).text : NULL,
				  "events", (json_int_t)events));
}

static void launch_check(const struct guest *guest, const struct reference_guard *guard,
			 struct appraisal *appraisal)
{
	const struct bytes data = guest->launch_data;

	if (!is_all_zero(data.data + GUARD_DIGEST_SIZE, data.len - GUARD_DIGEST_SIZE)) {
		appraisal_reject(appraisal, "guard.digest",
				 "MRCONFIGID %s is not a digest of %d bytes, padded with zeroes",
				 x509_hex(data.data, data.len).text, GUARD_DIGEST_SIZE);
		return;
	}
	claim_add(data.data, guard, 0, appraisal);
	digest_check(data.data, guard, appraisal);
}

static bool register_check(const struct guard_log *log, const struct guest *guest,
			   const struct evidence *evidence, const struct reference_guard *guard,
			   struct appraisal *appraisal)
{
	const int wanted = guard->binding == GUARD_PCR ? guard->pcr : GUARD_LOG_RTMR3;

	if (log->pcr != wanted && wanted == GUARD_LOG_RTMR3)
		return appraisal_reject(appraisal, "guard.log",
					"the log is of PCR %d, but the policy binds RTMR3",
					log->pcr);
	if (log->pcr != wanted)
		return appraisal_reject(appraisal, "guard.log",
					"the log is not of PCR %d, which the policy binds", wanted);
	if (guard->binding == GUARD_PCR)
		return tpm_quote_check(evidence, guard, log->value, guest->report_data, appraisal);
	if (memcmp(log->value, guest->rtmr3, log->size) != 0)
		return appraisal_reject(appraisal, "guard.replay",
					"the log gives %s, but the quote's RTMR3 is %s",
					x509_hex(log->value, log->size).text,
					x509_hex(guest->rtmr3, log->size).text);
	return true;
}

/* The start is only the log's word, so without this a log could leave out its first events. */
static void start_check(const struct guard_log *log, const struct reference_guard *guard,
			struct appraisal *appraisal)
{
	if (guard->start.len == log->size && memcmp(guard->start.data, log->start, log->size) == 0)
		return;
	if ((guard->whole_history || guard->start.data) && !is_all_zero(log->start, log->size))
		appraisal_reject(appraisal, "guard.history",
				 "the log starts from %s, which is neither zero nor guard.start",
				 x509_hex(log->start, log->size).text);
}

static void history_check(const struct guard_log *log, const struct reference_guard *guard,
			  struct appraisal *appraisal)
{
	for (size_t i = 0; guard->whole_history && i + 1 < log->count; i++) {
		const struct guard_event *event = &log->events[i];
		struct x509_text digest = x509_hex(event->digest, GUARD_DIGEST_SIZE);

		if (event->load && reference_allows(guard->digests, digest.text))
			continue;
		if (event->load)
			appraisal_reject(
				appraisal, "guard.history",
				"event %zu loaded %s, which is not in the policy's guard.digests",
				i + 1, digest.text);
		else
			appraisal_reject(appraisal, "guard.history",
					 "event %zu turned the guard off", i + 1);
		return;
	}
}

static void log_check(const struct guest *guest, const struct evidence *evidence,
		      const struct reference_guard *guard, struct appraisal *appraisal)
{
	CLEANUP(guard_log_done) struct guard_log log = {};
	const struct guard_event *last;
	struct error error;

	if (guard_log_read(evidence_get(evidence, GUARD_LOG_FILE), &log, &error) < 0) {
		appraisal_reject(appraisal, "guard.log", "%s", error.text);
		return;
	}
	if (!register_check(&log, guest, evidence, guard, appraisal))
		return;
	if (log.count == 0) {
		appraisal_reject(appraisal, "guard.digest", "the log shows no load of the guard");
		return;
	}
	last = &log.events[log.count - 1];
	claim_add(last->load ? last->digest : NULL, guard, log.count, appraisal);
	if (!last->load)
		appraisal_reject(appraisal, "guard.digest", "the last event turned the guard off");
	else
		digest_check(last->digest, guard, appraisal);
	start_check(&log, guard, appraisal);
	history_check(&log, guard, appraisal);
}

void guest_check(const struct guest *guest, const struct evidence *evidence,
		 const struct verify_context *context, struct appraisal *appraisal)
{
	const struct reference *reference = verify_reference(context);
	const struct reference_guard *guard = &reference->guard;
	const bool is_snp = strcmp(guest->tee, "snp") == 0;

	report_data_check(guest, context->report_data, "the expected", appraisal);
	report_data_check(guest, reference->nonce, "the policy's", appraisal);

	/* Otherwise a machine could escape every pin by being of the other kind. */
	if (reference->snp.present != reference->tdx.present && is_snp != reference->snp.present)
		appraisal_reject(appraisal, "policy.tee",
				 "the policy has a section for %s, and none for %s",
				 is_snp ? "tdx" : "snp", guest->tee);
	else if (!guard->present)
		return;
	else if (guard->binding == GUARD_LAUNCH)
		launch_check(guest, guard, appraisal);
	else if (guard->binding == GUARD_RTMR3 && !guest->rtmr3)
		appraisal_reject(
			appraisal, "guard.binding",
			"the policy binds the guard to RTMR3, which SEV-SNP does not have");
	else
		log_check(guest, evidence, guard, appraisal);
}
