#include "attest/fleet/roster.h"

#include <string.h>

#include "attest/fleet/taint.h"

#define PERIOD_MIN_S 0.25
#define PERIOD_MAX_S 10
#define CLOSED_MEMORIES 10
#define STEP_PERIODS 3 /* of a longer gap between observations, the rest was not watched */

static double least(double a, double b)
{
	return a < b ? a : b;
}

double roster_period(const struct fleet_rules *rules)
{
	const double period = least(rules->lapse / 8, PERIOD_MAX_S);

	return period > PERIOD_MIN_S ? period : PERIOD_MIN_S;
}

static double watched_at(const struct roster *roster, double now)
{
	return roster->now.watched +
	       least(now - roster->now.real, STEP_PERIODS * roster_period(&roster->rules));
}

/* Of the node, or of where it belongs. */
static size_t place_of(const struct roster *roster, const char *uid)
{
	size_t low = 0, high = roster->count;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (strcmp(roster->nodes[middle].uid, uid) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct fleet_node *roster_find(const struct roster *roster, const char *uid)
{
	const size_t at = place_of(roster, uid);

	return at < roster->count && strcmp(roster->nodes[at].uid, uid) == 0 ? &roster->nodes[at]
									     : NULL;
}

static int node_get(struct roster *roster, const char *uid, const char *name, double watched,
		    struct fleet_node **ret)
{
	const size_t at = place_of(roster, uid);
	struct fleet_node *nodes;

	if ((*ret = roster_find(roster, uid)))
		return 0;
	if (roster->count == FLEET_NODES_MAX || strlen(uid) >= FLEET_UID_SIZE)
		return -E2BIG;
	if (!(nodes = reallocarray(roster->nodes, roster->count + 1, sizeof(*nodes))))
		return -ENOMEM;
	memmove(nodes + at + 1, nodes + at, (roster->count++ - at) * sizeof(*nodes));
	roster->nodes = nodes;
	nodes[at] = (struct fleet_node){ .known = watched,
					 .good_until = watched + roster->rules.lapse };
	snprintf(nodes[at].uid, sizeof(nodes[at].uid), "%s", uid);
	snprintf(nodes[at].name, sizeof(nodes[at].name), "%s", name);
	*ret = &nodes[at];
	return 0;
}

int roster_report(struct roster *roster, const struct roster_report *report, double now)
{
	const double watched = watched_at(roster, now);
	struct fleet_node *node;
	int r = node_get(roster, report->uid, report->name, watched, &node);

	if (r < 0)
		return r;
	node->verdict = report->accepted ? FLEET_ACCEPTED : FLEET_REJECTED;
	node->heard = (struct fleet_time){ now, watched };
	node->good_until =
		report->accepted ? watched + roster->rules.lapse : least(node->good_until, watched);
	if (!node->pooled && (report->accepted || !report->flagged))
		node->gate = report->accepted ? FLEET_OPEN : FLEET_CLOSED;
	/* The grace period keeps a node in; it lets none in. */
	return report->accepted || (report->flagged && node->gate == FLEET_OPEN);
}

/*
 * Of the nodes outside the pool, keeps those whose agents still report. A closed one is kept
 * longer, or each gap in its reports would give its place under the cap to another.
 */
static void others_prune(struct roster *roster, const json_t *pool)
{
	const double memory = roster->rules.lapse + roster->rules.grace;
	size_t kept = 0;

	for (size_t i = 0; i < roster->count; i++) {
		struct fleet_node *node = &roster->nodes[i];
		const double silence = roster->now.watched - node->heard.watched;

		if (!json_object_get(pool, node->uid)) {
			if (node->verdict == FLEET_UNHEARD ||
			    silence >
				    (node->gate == FLEET_OPEN ? memory : CLOSED_MEMORIES * memory))
				continue;
			if (node->pooled && node->gate != FLEET_OPEN)
				node->gate =
					node->verdict == FLEET_ACCEPTED ? FLEET_OPEN : FLEET_CLOSED;
			node->pooled = node->unreachable = false;
		}
		roster->nodes[kept++] = *node;
	}
	roster->count = kept;
}

int roster_observe(struct roster *roster, const json_t *pool, double now)
{
	const json_t *summary;
	const char *uid;

	roster->now = (struct fleet_time){ now, watched_at(roster, now) };
	others_prune(roster, pool);
	json_object_foreach((json_t *)pool, uid, summary) {
		const double watched = roster->now.watched;
		struct fleet_node *node;
		int r = node_get(roster, uid, json_text_at(summary, "name"), watched, &node);

		if (r < 0)
			return r;
		/* Whatever it did before it joined the pool, its grace period starts here. */
		if (!node->pooled && node->good_until < watched)
			node->good_until = watched;
		node->pooled = true;
		node->gate = taint_gate(summary);
		node->unreachable = taint_is_unreachable(summary);
	}
	return 0;
}

void roster_done(struct roster *roster)
{
	free(TAKE_PTR(roster->nodes));
	roster->count = 0;
}
