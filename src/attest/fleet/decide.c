#include "attest/fleet/decide.h"

#include <string.h>

size_t fleet_cap(const struct fleet_rules *rules, size_t nodes)
{
	const size_t share = (nodes * rules->cap + 99) / 100;

	if (!rules->cap_is_percent)
		return rules->cap;
	return rules->cap < 100 && nodes && share == nodes ? nodes - 1 : share;
}

static enum fleet_action wish(const struct fleet_rules *rules, const struct fleet_node *node,
			      struct fleet_time now)
{
	/* By real time, so that an acceptance from before an outage opens nothing. */
	if (node->gate != FLEET_OPEN)
		return node->verdict == FLEET_ACCEPTED && now.real - node->heard.real < rules->lapse
			       ? FLEET_LIFT
			       : FLEET_LEAVE;
	if (node->unreachable || now.watched < node->good_until + rules->grace)
		return FLEET_LEAVE;
	/*
	 * Outside the pool, only an answer to the agent closes a node, and only the agents' reports
	 * say which are closed already. After a restart it takes one lapse to hear them all.
	 */
	if (!node->pooled &&
	    (node->verdict != FLEET_REJECTED || now.watched - node->known < rules->lapse))
		return FLEET_LEAVE;
	return FLEET_HOLD;
}

/* Bad evidence says more than silence does. */
static bool goes_before(const struct fleet_node *a, const struct fleet_node *b)
{
	if ((a->verdict == FLEET_REJECTED) != (b->verdict == FLEET_REJECTED))
		return a->verdict == FLEET_REJECTED;
	if (a->good_until != b->good_until)
		return a->good_until < b->good_until;
	return strcmp(a->uid, b->uid) < 0;
}

/* A lift frees its place only once it is seen to have happened, since it may fail. */
static void group_close(const struct fleet_rules *rules, const struct fleet_node *nodes,
			size_t count, bool pooled, enum fleet_action *actions)
{
	size_t size = 0, closed = 0;

	for (size_t i = 0; i < count; i++) {
		if (nodes[i].unreachable)
			continue;
		size += nodes[i].pooled == pooled && nodes[i].gate != FLEET_STARTING;
		closed += nodes[i].pooled == pooled && nodes[i].gate == FLEET_CLOSED;
	}
	for (; closed < fleet_cap(rules, size); closed++) {
		size_t first = count;

		for (size_t i = 0; i < count; i++)
			if (actions[i] == FLEET_HOLD && nodes[i].pooled == pooled &&
			    (first == count || goes_before(&nodes[i], &nodes[first])))
				first = i;
		if (first == count)
			return;
		actions[first] = FLEET_CLOSE;
	}
}

void fleet_decide(const struct fleet_rules *rules, const struct fleet_node *nodes, size_t count,
		  struct fleet_time now, enum fleet_action *ret)
{
	for (size_t i = 0; i < count; i++)
		ret[i] = wish(rules, &nodes[i], now);
	group_close(rules, nodes, count, true, ret);
	group_close(rules, nodes, count, false, ret);
}
