#include "attest/nvidia/revocation.h"

#include <string.h>

#include "attest/collateral/store.h"

/* What the answers about one certificate add up to. */
struct subject {
	X509 *cert, *issuer;
	char name[400];
	enum {
		FOUND_NONE,
		FOUND_STALE,
		FOUND_UNKNOWN,
		FOUND_GOOD,
		FOUND_HOLD,
		FOUND_REVOKED
	} found;
	struct ocsp_status status;
};

void revocation_load(struct revocation *revocation, const struct evidence *evidence)
{
	for (size_t i = 0; i < evidence->count; i++) {
		const char *file = evidence->files[i].name;
		struct error error;
		int r;

		if (strncmp(basename(file), "ocsp", strlen("ocsp")) != 0)
			continue;
		r = ocsp_read(evidence->files[i].bytes,
			      &revocation->answers[revocation->count].answer, &error);
		if (r == 0)
			revocation->answers[revocation->count++].file = file;
		else if (r == -ENODATA)
			appraisal_note(revocation->appraisal, "nvidia.ocsp", "%s: %s", file,
				       error.text);
		else
			appraisal_reject(revocation->appraisal, "nvidia.ocsp", "%s: %s", file,
					 error.text);
	}
}

static int answer_weigh(const struct revocation *revocation, OCSP_BASICRESP *answer,
			struct subject *subject, struct error *error)
{
	const bool allow_hold = verify_reference(revocation->context)->nvidia.allow_hold;
	__typeof__(subject->found) found;
	struct ocsp_status status;
	int r = ocsp_status(answer, subject->cert, subject->issuer, &status, error);
	bool revoked, held;

	if (r < 0)
		return r;
	revoked = status.status == V_OCSP_CERTSTATUS_REVOKED;
	held = revoked && allow_hold && status.reason == OCSP_REVOKED_STATUS_CERTIFICATEHOLD;
	if (revoked && !held)
		found = FOUND_REVOKED; /* however old the answer is */
	else if (!ocsp_is_fresh(&status, revocation->context->at))
		found = FOUND_STALE;
	else if (held)
		found = FOUND_HOLD;
	else
		found = status.status == V_OCSP_CERTSTATUS_GOOD ? FOUND_GOOD : FOUND_UNKNOWN;
	if (found > subject->found) {
		subject->found = found;
		subject->status = status;
	}
	return 0;
}

static void store_consult(const struct revocation *revocation, struct collateral_name name,
			  struct subject *subject)
{
	cleanup_ocsp OCSP_BASICRESP *answer = NULL;
	cleanup_bytes struct bytes file = {};
	struct error error;
	int r = collateral_get(revocation->context->store, name, &file, &error);

	if (r == -ENOENT)
		return;
	if (r < 0 || ocsp_read(file, &answer, &error) < 0 ||
	    answer_weigh(revocation, answer, subject, &error) < 0)
		appraisal_reject(revocation->appraisal, "nvidia.ocsp", "the store's %s: %s",
				 name.path, error.text);
}

static void subject_report(const struct revocation *revocation, const struct subject *subject)
{
	const struct verify_context *context = revocation->context;
	const struct ocsp_status *status = &subject->status;
	struct appraisal *appraisal = revocation->appraisal;

	switch (subject->found) {
	case FOUND_NONE:
		appraisal_unchecked(appraisal, context, "nvidia.ocsp", "no answer for %s",
				    subject->name);
		break;
	case FOUND_STALE:
		appraisal_unchecked(appraisal, context, "nvidia.ocsp",
				    "the answer for %s is stale: it is valid from %s to %s",
				    subject->name, x509_date(status->from).text,
				    x509_date(status->until).text);
		break;
	case FOUND_UNKNOWN:
		appraisal_unchecked(appraisal, context, "nvidia.ocsp",
				    "the responder does not know %s", subject->name);
		break;
	case FOUND_GOOD:
		break;
	case FOUND_HOLD:
		appraisal_note(appraisal, "nvidia.revoked",
			       "%s is on hold, which the policy allows", subject->name);
		break;
	case FOUND_REVOKED:
		appraisal_reject(appraisal, "nvidia.revoked", "%s was revoked at %s: %s",
				 subject->name, x509_date(status->revoked).text,
				 OCSP_crl_reason_str(status->reason < 0 ? 0 : status->reason));
		break;
	}
}

void revocation_check(struct revocation *revocation, const x509_list *chain, int first)
{
	revocation->seen = revocation->seen ?: json_object();
	for (int i = first; i + 1 < sk_X509_num(chain); i++) {
		struct subject subject = { .cert = sk_X509_value(chain, i),
					   .issuer = sk_X509_value(chain, i + 1) };
		const struct x509_text fingerprint = x509_fingerprint(subject.cert);
		struct error error;

		if (json_object_get(revocation->seen, fingerprint.text))
			continue;
		json_object_set_new(revocation->seen, fingerprint.text, json_true());
		snprintf(subject.name, sizeof(subject.name), "\"%s\" (serial %s)",
			 x509_common_name(subject.cert).text, x509_serial(subject.cert).text);
		for (size_t j = 0; j < revocation->count; j++)
			if (answer_weigh(revocation, revocation->answers[j].answer, &subject,
					 &error) == -EPERM)
				appraisal_reject(revocation->appraisal, "nvidia.ocsp", "%s: %s",
						 revocation->answers[j].file, error.text);
		store_consult(revocation, collateral_nvidia_ocsp(subject.cert), &subject);
		subject_report(revocation, &subject);
	}
}

void revocation_done(struct revocation *revocation)
{
	for (size_t i = 0; i < revocation->count; i++)
		OCSP_BASICRESP_free(revocation->answers[i].answer);
	json_decref(revocation->seen);
}
