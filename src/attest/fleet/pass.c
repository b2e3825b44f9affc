/* Brings the taints into line with the roster. */
#include <event2/event.h>
#include <event2/http.h>
#include <string.h>

#include "attest/fleet/fleet.h"
#include "attest/fleet/taint.h"
#include "base/text.h"

#define PAGE_NODES 100
#define HURRY_S 0.25
#define QUICK_RETRIES 3

struct patch {
	struct fleet *fleet;
	char uid[FLEET_UID_SIZE], name[FLEET_NAME_SIZE];
	const char *value; /* NULL for a lift */
};

void fleet_failure(struct error *error, const char *action, int status, const json_t *reply)
{
	const char *message = json_text_at(reply, "message");
	cleanup_free char *shown = text_escape(message, strlen(message));

	if (shown && *shown)
		error_set(error, 0, "cannot %s: %s", action, shown);
	else if (status < 0)
		error_set(error, status, "cannot %s: %m", action);
	else
		error_set(error, 0, "cannot %s: the API server answered %d", action, status);
}

static void problem_log(struct fleet *fleet, const char *action, int status, const json_t *reply)
{
	struct error problem;

	fleet_failure(&problem, action, status, reply);
	if (strcmp(problem.text, fleet->problem.text) != 0)
		log_line("%s", problem.text);
	fleet->problem = problem;
}

static void timer_set(struct fleet *fleet, double seconds)
{
	const int64_t micro = seconds * 1e6;

	event_add(fleet->timer, &(struct timeval){ micro / 1000000, micro % 1000000 });
}

static void pass_end(struct fleet *fleet)
{
	json_decref(TAKE_PTR(fleet->pool));
	timer_set(fleet, fleet->hurry ? HURRY_S : roster_period(&fleet->roster.rules));
}

static int record(struct fleet *fleet, const char *name, const char *decision, const char *cause)
{
	return broker_audit(fleet->broker, NULL, "node.gate", decision,
			    json_pack("{ss ss*}", "node", name, "cause", cause));
}

static void on_patched(void *context, int status, const json_t *reply)
{
	cleanup_free struct patch *patch = context;
	struct fleet *fleet = patch->fleet;
	struct fleet_node *node = roster_find(&fleet->roster, patch->uid);

	if (status == -ECANCELED)
		return;
	if (status == 200) {
		if (node) {
			node->gate = patch->value ? FLEET_CLOSED : FLEET_OPEN;
			node->conflicts = 0;
		}
		if (patch->value)
			log_line("tainted %s: its attestation %s", patch->name, patch->value);
		else
			log_line("lifted the taint of %s", patch->name);
		record(fleet, patch->name, patch->value ? "tainted" : "lifted", patch->value);
	} else if ((status == 404 || status == 409 || status == 422) && node &&
		   node->conflicts++ < QUICK_RETRIES) {
		/* A failed test is a 422, but so is an admission policy's refusal, which lasts. */
		fleet->hurry = true;
	} else {
		problem_log(fleet, "change a node's taints", status, reply);
	}
	if (--fleet->patches == 0)
		pass_end(fleet);
}

static void patch_send(struct fleet *fleet, const struct fleet_node *node, const char *value)
{
	cleanup_json json_t *body = taint_patch(json_object_get(fleet->pool, node->uid), value);
	cleanup_free struct patch *patch = malloc(sizeof(*patch));
	char path[FLEET_NAME_SIZE + 64];

	if (!body || !patch)
		return; /* the next pass tries again */
	*patch = (struct patch){ .fleet = fleet, .value = value };
	memcpy(patch->uid, node->uid, sizeof(patch->uid));
	memcpy(patch->name, node->name, sizeof(patch->name));
	snprintf(path, sizeof(path), "/api/v1/nodes/%s?fieldManager=gpuguard-attest", node->name);
	fleet->patches++;
	kube_request(fleet->kube, "PATCH", path, "application/json-patch+json", TAKE_PTR(body),
		     on_patched, TAKE_PTR(patch));
}

static void act(struct fleet *fleet, struct fleet_node *node, enum fleet_action action)
{
	const char *cause = node->verdict == FLEET_REJECTED ? TAINT_FAILED : TAINT_LAPSED;

	if (action == FLEET_HOLD && !node->held) {
		log_line(
			"warning: %s stays open though its attestation %s: --max-tainted is reached",
			node->name, cause);
		record(fleet, node->name, "held", cause);
	}
	node->held = action == FLEET_HOLD;
	if (node->pooled && (action == FLEET_LIFT || action == FLEET_CLOSE)) {
		patch_send(fleet, node, action == FLEET_CLOSE ? cause : NULL);
	} else if (action == FLEET_CLOSE) {
		node->gate = FLEET_CLOSED;
		log_line("%s is no longer admitted: its attestation %s", node->name, cause);
		record(fleet, node->name, "closed", cause);
	}
}

static void pass_decide(struct fleet *fleet)
{
	struct roster *roster = &fleet->roster;
	const int r = roster_observe(roster, fleet->pool, fleet_now());
	cleanup_free enum fleet_action *actions = calloc(roster->count + 1, sizeof(*actions));

	if (r < 0 || !actions) {
		problem_log(fleet, "keep track of the nodes (the limit is 20000)", r ?: -ENOMEM,
			    NULL);
	} else {
		fleet_decide(&roster->rules, roster->nodes, roster->count, roster->now, actions);
		for (size_t i = 0; i < roster->count; i++)
			act(fleet, &roster->nodes[i], actions[i]);
	}
	if (!fleet->patches) {
		fleet->problem.text[0] = r < 0 ? fleet->problem.text[0] : '\0';
		pass_end(fleet);
	}
}

static void page_ask(struct fleet *fleet, const char *from);

/* Decides only on a whole list: a part of one would misstate the cap. */
static void on_page(void *context, int status, const json_t *reply)
{
	const char *next = json_text_at(json_object_get(reply, "metadata"), "continue");
	const json_t *items = json_object_get(reply, "items"), *item;
	struct fleet *fleet = context;
	size_t i;

	if (status == -ECANCELED)
		return;
	if (status != 200 || !json_is_array(items)) {
		problem_log(fleet, "list the nodes, so no taint changes", status, reply);
		pass_end(fleet);
		return;
	}
	json_array_foreach(items, i, item) {
		json_t *summary = taint_summary(item);

		if (summary)
			json_object_set_new(fleet->pool, json_text_at(summary, "uid"), summary);
	}
	if (*next && json_object_size(fleet->pool) <= FLEET_NODES_MAX)
		page_ask(fleet, next);
	else
		pass_decide(fleet);
}

static void page_ask(struct fleet *fleet, const char *from)
{
	cleanup_free char *selector = evhttp_uriencode(fleet->selector ?: "", -1, false);
	cleanup_free char *token = evhttp_uriencode(from, -1, false), *path = NULL;

	if (!selector || !token ||
	    asprintf(&path, "/api/v1/nodes?limit=%d&labelSelector=%s%%3Dtrue%s%s&continue=%s",
		     PAGE_NODES, TAINT_LABEL, *selector ? "," : "", selector, token) < 0)
		pass_end(fleet);
	else
		kube_request(fleet->kube, "GET", path, NULL, NULL, on_page, fleet);
}

static void on_timer(int fd __attribute__((unused)), short what __attribute__((unused)),
		     void *context)
{
	struct fleet *fleet = context;

	fleet->hurry = false;
	if (!(fleet->pool = json_object()))
		pass_end(fleet);
	else if (fleet->taints)
		page_ask(fleet, "");
	else
		pass_decide(fleet);
}

void pass_hurry(struct fleet *fleet)
{
	if (!fleet->pool && !fleet->hurry)
		timer_set(fleet, HURRY_S);
	fleet->hurry = true;
}

int pass_start(struct fleet *fleet, struct error *error)
{
	if (!(fleet->timer = evtimer_new(broker_events(fleet->broker), on_timer, fleet)))
		return error_set(error, -ENOMEM, "%m");
	fleet->roster.now.real = fleet_now();
	timer_set(fleet, 0);
	return 0;
}

void pass_stop(struct fleet *fleet)
{
	if (fleet->timer)
		event_free(TAKE_PTR(fleet->timer));
	json_decref(TAKE_PTR(fleet->pool));
}
