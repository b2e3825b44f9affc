/* Answers a node's agent: whose token it is, and what its evidence is worth. */
#include <string.h>

#include "attest/fleet/fleet.h"
#include "attest/fleet/review.h"
#include "attest/fleet/route.h"
#include "attest/verify/verify.h"
#include "base/notes.h"

struct visit {
	struct fleet *fleet;
	struct broker_request *request;
	bool flagged;
};

static bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

int admit_policy_load(struct fleet *fleet, struct error *error)
{
	cleanup_reference struct reference *policy = NULL;
	const char *path = fleet->policy_path;
	struct stat file;
	int r;

	if (stat(path, &file) < 0)
		file = (struct stat){}; /* reading it says why */
	if (fleet->policy && is_same_file(&file, &fleet->policy_file))
		return 0;
	fleet->policy_file = file;
	if ((r = reference_load(path, &policy, error)) < 0 ||
	    (r = broker_check_policy(fleet->broker, policy, path, error)) < 0)
		return r;
	if (!reference_pins(policy, "snp") && !reference_pins(policy, "tdx"))
		return error_set(error, -EINVAL,
				 "%s pins no launch measurement, so it would admit no node", path);
	if (fleet->policy)
		log_line("read the node policy again; its SHA-256 is %s", policy->digest);
	reference_freep(&fleet->policy);
	fleet->policy = TAKE_PTR(policy);
	return 0;
}

static void refuse(const struct visit *visit, int status, const char *kind, const char *detail)
{
	broker_audit(visit->fleet->broker, visit->request, "node", "denied",
		     json_pack("{s[o]}", "reasons", json_line(detail)));
	broker_refuse(visit->request, status, kind, detail);
}

static void judge(const struct visit *visit, const struct review *review)
{
	struct roster_report report = { review->uid, review->name, .flagged = visit->flagged };
	cleanup_appraisal struct appraisal appraisal = {};
	struct fleet *fleet = visit->fleet;
	const struct fleet_node *node;
	struct error error;
	int admitted;

	if (admit_policy_load(fleet, &error) < 0)
		log_line("warning: the last good node policy stays: %s", error.text);
	broker_appraise(visit->request, fleet->policy, &appraisal);
	report.accepted = appraisal_accepted(&appraisal);
	if (broker_audit(
		    fleet->broker, visit->request, "node", report.accepted ? "allowed" : "denied",
		    json_pack("{ss ss ss sO*}", "node", review->name, "uid", review->uid, "policy",
			      fleet->policy->digest, "reasons", appraisal.reasons)) < 0 &&
	    report.accepted) {
		broker_refuse(visit->request, 503, "AuditError", "cannot write the audit log");
		return;
	}

	node = roster_find(&fleet->roster, review->uid);
	if (!fleet->plain_hosts && report.accepted && (!node || node->gate != FLEET_OPEN))
		pass_hurry(fleet);
	admitted = fleet->plain_hosts ? report.accepted
				      : roster_report(&fleet->roster, &report, fleet_now());
	if (admitted < 0) {
		error_set(&error, admitted,
			  "cannot keep track of another node (the limit is %d): %m",
			  FLEET_NODES_MAX);
		refuse(visit, 503, "NodeError", error.text);
		return;
	}
	broker_reply(visit->request,
		     json_pack("{ss sb sb sO* sf}", "node", review->name, "attested",
			       report.accepted, "admitted", admitted, "reasons", appraisal.reasons,
			       "lapse", fleet->roster.rules.lapse));
}

static void on_reviewed(void *context, int status, const json_t *reply)
{
	cleanup_free struct visit *visit = context;
	struct review review;
	struct error error;

	if (status != 200 && status != 201) {
		fleet_failure(&error, "review the node's token", status, reply);
		refuse(visit, 503, "NodeError", error.text);
	} else if (review_read(reply, visit->fleet->user, &review, &error) < 0) {
		refuse(visit, 403, "NodeTokenRefused", error.text);
	} else {
		judge(visit, &review);
	}
}

void admit_handle(void *context, struct broker_request *request, const json_t *body)
{
	const struct visit visit = { context, request,
				     json_is_true(json_object_get(body, "admitted")) };
	const char *token = json_text_at(body, "token");
	struct visit *kept;

	if (visit.fleet->plain_hosts) {
		judge(&visit, &(struct review){ "this host", "" });
	} else if (!*token || strlen(token) > FLEET_TOKEN_MAX) {
		refuse(&visit, 400, "InvalidRequest",
		       "\"token\" must be a string of 1 to 16384 bytes");
	} else if (!(kept = malloc(sizeof(*kept)))) {
		broker_refuse(request, 503, "NodeError", "out of memory");
	} else {
		*kept = visit;
		kube_request(visit.fleet->kube, "POST", REVIEW_PATH, NULL, review_request(token),
			     on_reviewed, kept);
	}
}
