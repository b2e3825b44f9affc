/* The rules for taints, against a model of a cluster that changes under them. */
#include "attest/fleet/review.h"
#include "attest/fleet/roster.h"
#include "attest/fleet/taint.h"
#include "output_support.h"

#define NODES 12
#define LAPSE 8 /* which makes the period 1 s, and that is one step here */

enum health {
	GOOD,
	BAD,
	SILENT
};

struct machine {
	char name[16], uid[16];
	bool labelled, flag;
	enum health health;
	json_t *taints;
	int others;
	/* By the model's own count: since when the broker can have seen it fail without a break. */
	double excused_until, accepted_at;
	bool rejected_last;
};

static struct world {
	struct machine machines[NODES];
	struct roster roster;
	double now;
	int uids, closings, lifts, conflicts, holds;
} world;

static json_t *summary_of(const struct machine *machine)
{
	cleanup_json json_t *node =
		json_pack("{s{ss ss s{ss}} s{so}}", "metadata", "name", machine->name, "uid",
			  machine->uid, "labels", TAINT_LABEL, machine->labelled ? "true" : "false",
			  "spec", "taints", json_deep_copy(machine->taints));

	return taint_summary(node);
}

static enum fleet_gate gate_of(const struct machine *machine)
{
	cleanup_json json_t *summary = json_pack("{sO}", "taints", machine->taints);

	return taint_gate(summary);
}

static void machine_register(struct machine *machine, bool tainted)
{
	json_decref(machine->taints);
	*machine = (struct machine){ .labelled = true,
				     .taints = json_array(),
				     .excused_until = world.now + LAPSE,
				     .accepted_at = -LAPSE };
	snprintf(machine->name, sizeof(machine->name), "n%d", (int)(machine - world.machines));
	snprintf(machine->uid, sizeof(machine->uid), "%u-%d", roll(100), world.uids++);
	if (tainted)
		json_array_append_new(machine->taints, json_pack("{ss ss}", "key", TAINT_KEY,
								 "effect", "NoSchedule"));
}

/* Even the same key with another effect is someone else's. */
static void other_taint_add(struct machine *machine)
{
	json_array_insert_new(machine->taints, roll(json_array_size(machine->taints) + 1),
			      json_pack("{ss ss}", "key", machine->others ? "other" : TAINT_KEY,
					"effect", machine->others ? "NoSchedule" : "NoExecute"));
	machine->others++;
}

static void broker_restart(void)
{
	roster_done(&world.roster);
	world.roster = (struct roster){ world.roster.rules, .now.real = world.now };
	for (struct machine *m = world.machines; m < world.machines + NODES; m++) {
		m->excused_until = world.now + LAPSE;
		m->accepted_at = -LAPSE;
	}
}

static void world_start(struct fleet_rules rules, bool labelled)
{
	world.roster.rules = rules;
	for (int i = 0; i < NODES; i++) {
		machine_register(&world.machines[i], labelled);
		world.machines[i].labelled = labelled;
	}
	broker_restart();
}

static int world_end(void **state __attribute__((unused)))
{
	roster_done(&world.roster);
	for (int i = 0; i < NODES; i++)
		json_decref(world.machines[i].taints);
	world = (struct world){};
	return 0;
}

static void report(struct machine *machine)
{
	const struct roster_report words = { machine->uid, machine->name, machine->health == GOOD,
					     machine->flag };
	const int admitted = roster_report(&world.roster, &words, world.now);

	assert_true(words.accepted ? admitted == 1 : admitted <= machine->flag);
	machine->flag = admitted;
	machine->rejected_last = !words.accepted;
	if (words.accepted) {
		machine->accepted_at = world.now;
		machine->excused_until = world.now + LAPSE;
	} else if (machine->excused_until > world.now) {
		machine->excused_until = world.now;
	}
}

static size_t count_of(enum fleet_gate gate)
{
	size_t count = 0;

	for (int i = 0; i < NODES; i++)
		count += world.machines[i].labelled && gate_of(&world.machines[i]) == gate;
	return count;
}

static size_t flags(void)
{
	size_t count = 0;

	for (int i = 0; i < NODES; i++)
		count += world.machines[i].flag;
	return count;
}

/* RFC 6902, for the paths of a Node that the broker may name. */
static bool step_apply(const struct machine *machine, json_t *taints, const json_t *step)
{
	const char *op = json_text_at(step, "op"), *path = json_text_at(step, "path");
	const char *last = strrchr(path, '/') + 1;
	json_t *value = json_object_get(step, "value");
	const bool test = strcmp(op, "test") == 0;

	if (strncmp(path, "/spec/taints", strlen("/spec/taints")) != 0) {
		assert_true(test);
		return strcmp(json_string_value(value),
			      strcmp(last, "uid") == 0 ? machine->uid : "true") == 0;
	}
	if (strcmp(last, "taints") == 0)
		return test ? json_array_size(taints) == 0 : json_array_clear(taints) == 0;
	if (strcmp(last, "-") == 0)
		return json_array_append(taints, value) == 0;
	return test ? json_equal(json_array_get(taints, strtol(last, NULL, 10)), value)
		    : json_array_remove(taints, strtol(last, NULL, 10)) == 0;
}

/* As the API server would, with someone else's change in between now and then. */
static void patch_apply(const json_t *summary, const char *value, bool busy)
{
	struct machine *machine =
		&world.machines[strtol(json_text_at(summary, "name") + 1, NULL, 10)];
	cleanup_json json_t *patch = taint_patch(summary, value);
	cleanup_json json_t *taints = NULL;
	const json_t *step;
	size_t i;

	assert_true(machine->labelled);
	if (value)
		assert_true(world.now >= machine->excused_until + world.roster.rules.grace);
	else
		assert_true(!machine->rejected_last && world.now - machine->accepted_at < LAPSE);
	if (busy && roll(4) == 0)
		other_taint_add(machine);
	taints = json_copy(machine->taints);
	json_array_foreach(patch, i, step) {
		if (!step_apply(machine, taints, step)) {
			world.conflicts++;
			return;
		}
	}
	json_decref(machine->taints);
	machine->taints = TAKE_PTR(taints);
	assert_int_equal(json_array_size(machine->taints), machine->others + !!value);
	assert_int_equal(gate_of(machine), value ? FLEET_CLOSED : FLEET_OPEN);
	roster_find(&world.roster, machine->uid)->gate = gate_of(machine);
	++*(value ? &world.closings : &world.lifts);
}

static void broker_pass(bool busy)
{
	const size_t closed = count_of(FLEET_CLOSED);
	const size_t cap = fleet_cap(&world.roster.rules, closed + count_of(FLEET_OPEN));
	cleanup_json json_t *pool = json_object();
	struct roster *roster = &world.roster;
	cleanup_free enum fleet_action *actions = NULL;
	size_t closing = 0;

	for (int i = 0; i < NODES; i++)
		json_object_set_new(pool, world.machines[i].uid, summary_of(&world.machines[i]));
	assert_int_equal(roster_observe(roster, pool, world.now), 0);
	actions = calloc(roster->count + 1, sizeof(*actions));
	fleet_decide(&roster->rules, roster->nodes, roster->count, roster->now, actions);
	for (size_t i = 0; i < roster->count; i++) {
		struct fleet_node *node = &roster->nodes[i];

		world.holds += actions[i] == FLEET_HOLD;
		closing += node->pooled && actions[i] == FLEET_CLOSE;
		if (node->pooled && (actions[i] == FLEET_LIFT || actions[i] == FLEET_CLOSE))
			patch_apply(json_object_get(pool, node->uid),
				    actions[i] == FLEET_CLOSE ? TAINT_FAILED : NULL, busy);
		else if (actions[i] == FLEET_CLOSE)
			node->gate = FLEET_CLOSED;
	}
	assert_true(!closing || closed + closing <= cap);
}

static void run(int seconds, bool busy)
{
	for (; seconds > 0; seconds--) {
		world.now++;
		for (int i = 0; i < NODES; i++)
			if (world.machines[i].health != SILENT && (!busy || roll(2)))
				report(&world.machines[i]);
		broker_pass(busy);
	}
}

static void health_set(enum health health)
{
	for (int i = 0; i < NODES; i++)
		world.machines[i].health = health;
}

static void upset(void)
{
	struct machine *machine = &world.machines[roll(NODES)];

	switch (roll(12)) {
	case 0:
		broker_restart();
		break;
	case 1: /* the API server is away, or the broker is stopped */
		world.now += roll(100);
		break;
	case 2:
		machine->labelled = !machine->labelled;
		break;
	case 3:
		machine_register(machine, roll(4));
		break;
	case 4:
		other_taint_add(machine);
		break;
	case 5:
		health_set(roll(3));
		break;
	default:
		machine->health = roll(3);
	}
}

/* patch_apply() and broker_pass() hold what must never happen; this, what must in the end. */
static void any_history_is_safe_and_settles(void **state __attribute__((unused)))
{
	for (int round = 0; round < 40; round++) {
		const bool percent = roll(2);
		const struct fleet_rules rules = { LAPSE, roll(12), roll(percent ? 101 : 6),
						   percent };
		size_t open_and_bad = 0, cap;

		world_start(rules, true);
		for (int step = 0; step < 60; step++) {
			upset();
			run(roll(6), true);
		}
		run(LAPSE + rules.grace + 3, false);
		for (struct machine *m = world.machines; m < world.machines + NODES; m++) {
			if (m->health == GOOD)
				assert_true(m->flag && (!m->labelled || gate_of(m) == FLEET_OPEN));
			else if (m->labelled && gate_of(m) == FLEET_OPEN)
				open_and_bad++;
			else if (m->labelled && m->health == BAD)
				assert_false(m->flag);
		}
		cap = fleet_cap(&rules, count_of(FLEET_OPEN) + count_of(FLEET_CLOSED));
		assert_true(!open_and_bad || count_of(FLEET_CLOSED) >= cap);
	}
	assert_true(world.closings > 100 && world.lifts > 100 && world.conflicts > 50 &&
		    world.holds > 100);
}

static void the_grace_period_is_exact(void **state __attribute__((unused)))
{
	world_start((struct fleet_rules){ LAPSE, 5, 100, true }, true);
	run(1, false);
	assert_int_equal(count_of(FLEET_OPEN), NODES);
	world.machines[0].health = BAD;
	world.machines[1].health = SILENT;
	run(5, false);
	assert_int_equal(count_of(FLEET_CLOSED), 0);
	run(1, false);
	assert_int_equal(gate_of(&world.machines[0]), FLEET_CLOSED);
	run(LAPSE - 2, false);
	assert_int_equal(gate_of(&world.machines[1]), FLEET_OPEN);
	run(1, false);
	assert_int_equal(gate_of(&world.machines[1]), FLEET_CLOSED);
}

static void an_outage_closes_nothing(void **state __attribute__((unused)))
{
	world_start((struct fleet_rules){ LAPSE, 0, 100, true }, true);
	run(1, false);
	health_set(SILENT);
	world.now += 1e6;
	run(2, false);
	broker_restart();
	run(LAPSE - 1, false);
	assert_int_equal(count_of(FLEET_OPEN), NODES);
	run(2, false);
	assert_int_equal(count_of(FLEET_CLOSED), NODES);
}

/* In the pool, and where there are only flags. */
static void restarts_do_not_add_up_past_the_cap(void **state __attribute__((unused)))
{
	for (int labelled = 0; labelled < 2; labelled++) {
		world_start((struct fleet_rules){ LAPSE, 0, 25, true }, labelled);
		run(1, false);
		health_set(BAD);
		for (int i = 0; i < 10; i++) {
			run(3 * LAPSE, true);
			broker_restart();
		}
		assert_int_equal(flags(), NODES - 3);
		assert_int_equal(count_of(FLEET_CLOSED), labelled ? 3 : 0);
	}
}

static void the_cap_goes_to_bad_evidence_and_not_to_new_nodes(void **state __attribute__((unused)))
{
	world_start((struct fleet_rules){ LAPSE, 0, 1, false }, true);
	health_set(SILENT);
	for (int i = 0; i < 4; i++)
		world.machines[i].health = GOOD;
	run(1, false);
	world.machines[0].health = world.machines[1].health = SILENT;
	run(2 * LAPSE, false);
	assert_int_equal(count_of(FLEET_CLOSED), 1);
	world.machines[2].health = BAD;
	for (int i = 0; i < 2; i++)
		if (gate_of(&world.machines[i]) == FLEET_CLOSED)
			world.machines[i].health = GOOD;
	run(2, false);
	assert_int_equal(gate_of(&world.machines[2]), FLEET_CLOSED);
	assert_int_equal(count_of(FLEET_CLOSED), 1);
}

static void a_share_rounds_up_and_leaves_one_open(void **state __attribute__((unused)))
{
	for (unsigned int percent = 0; percent <= 100; percent++) {
		for (size_t nodes = 1; nodes < 300; nodes++) {
			const size_t cap =
				fleet_cap(&(struct fleet_rules){ 1, 1, percent, true }, nodes);

			assert_int_equal(cap == nodes, percent == 100);
			assert_true(cap * 100 < nodes * percent + 100);
			assert_true(cap * 100 >= nodes * percent || cap == nodes - 1);
		}
	}
}

static int reviewed(bool valid, const char *audience, const char *user, const char *node)
{
	cleanup_json json_t *reply =
		json_pack("{s{sb s[s*] s{ss s{s[s*] s[s] s[s]}}}}", "status", "authenticated",
			  valid, "audiences", audience, "user", "username", user, "extra",
			  "authentication.kubernetes.io/node-name", node,
			  "authentication.kubernetes.io/node-uid", "1",
			  "authentication.kubernetes.io/pod-uid", "2");
	struct review review;
	struct error error;

	return review_read(reply, "agent", &review, &error);
}

static void only_the_agents_token_names_a_node(void **state __attribute__((unused)))
{
	assert_int_equal(reviewed(true, REVIEW_AUDIENCE, "agent", "n1"), 0);
	assert_int_equal(reviewed(false, REVIEW_AUDIENCE, "agent", "n1"), -EACCES);
	assert_int_equal(reviewed(true, NULL, "agent", "n1"), -EACCES);
	assert_int_equal(reviewed(true, "api", "agent", "n1"), -EACCES);
	assert_int_equal(reviewed(true, REVIEW_AUDIENCE, "agent2", "n1"), -EACCES);
	assert_int_equal(reviewed(true, REVIEW_AUDIENCE, "agent", NULL), -EACCES);
	assert_int_equal(reviewed(true, REVIEW_AUDIENCE, "agent", "../pods"), -EACCES);
}

static void a_dead_node_takes_no_place_under_the_cap(void **state)
{
	const struct fleet_rules rules = { .lapse = LAPSE, .cap = 1 };
	struct fleet_node nodes[] = { { .pooled = true, .gate = FLEET_CLOSED },
				      { .pooled = true, .verdict = FLEET_REJECTED },
				      { .pooled = true, .unreachable = true } };
	enum fleet_action actions[ARRAY_SIZE(nodes)];

	(void)state;
	fleet_decide(&rules, nodes, ARRAY_SIZE(nodes), (struct fleet_time){ 1, 1 }, actions);
	assert_int_equal(actions[1], FLEET_HOLD);
	nodes[0].unreachable = true;
	fleet_decide(&rules, nodes, ARRAY_SIZE(nodes), (struct fleet_time){ 1, 1 }, actions);
	assert_int_equal(actions[1], FLEET_CLOSE);
	assert_int_equal(actions[2], FLEET_LEAVE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_dead_node_takes_no_place_under_the_cap),
		cmocka_unit_test_teardown(any_history_is_safe_and_settles, world_end),
		cmocka_unit_test_teardown(the_grace_period_is_exact, world_end),
		cmocka_unit_test_teardown(an_outage_closes_nothing, world_end),
		cmocka_unit_test_teardown(restarts_do_not_add_up_past_the_cap, world_end),
		cmocka_unit_test_teardown(the_cap_goes_to_bad_evidence_and_not_to_new_nodes,
					  world_end),
		cmocka_unit_test(a_share_rounds_up_and_leaves_one_open),
		cmocka_unit_test(only_the_agents_token_names_a_node),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
