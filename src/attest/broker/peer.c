#include "attest/broker/peer.h"

#include <arpa/inet.h>
#include <search.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"

static int network_compare(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct in6_addr));
}

/* Twice the connections, so that a client with one for each request is told why it is refused. */
static double allowance_rate(const struct peers *peers, enum allowance what)
{
	return what == ALLOW_WORK ? PEER_WORK_SHARE
				  : peers->rate * (what == ALLOW_CONNECTIONS ? 2 : 1);
}

static void peer_refill(const struct peers *peers, struct peer *peer, double seconds)
{
	for (int what = 0; what < ALLOWANCE_COUNT; what++) {
		const double rate = allowance_rate(peers, what);

		peer->left[what] += rate * seconds;
		if (peer->left[what] > rate * PEER_BURST_S)
			peer->left[what] = rate * PEER_BURST_S;
	}
}

void peers_init(struct peers *peers, double rate, size_t holders_max)
{
	*peers = (struct peers){ .rate = rate, .count_max = holders_max + PEERS_IDLE_MAX };
	TAILQ_INIT(&peers->list);
}

void peers_done(struct peers *peers)
{
	tdestroy(TAKE_PTR(peers->tree), free);
}

static void idle_forget(struct peers *peers)
{
	static const size_t nothing[HOLDING_COUNT];
	struct peer *peer;

	TAILQ_FOREACH(peer, &peers->list, link)
	{
		if (memcmp(peer->held, nothing, sizeof(nothing)) != 0)
			continue;
		tdelete(peer, &peers->tree, network_compare);
		TAILQ_REMOVE(&peers->list, peer, link);
		peers->count--;
		free(peer);
		return;
	}
}

/* One host usually has a whole /64 to choose addresses from. */
static struct in6_addr network_of(const struct sockaddr *address)
{
	struct in6_addr network = { .s6_addr = { [10] = 0xff, [11] = 0xff } };

	if (address->sa_family == AF_INET)
		memcpy(network.s6_addr + 12, &((const struct sockaddr_in *)address)->sin_addr, 4);
	else
		network = ((const struct sockaddr_in6 *)address)->sin6_addr;
	if (!IN6_IS_ADDR_V4MAPPED(&network))
		memset(network.s6_addr + 8, 0, 8);
	return network;
}

static struct peer *peer_new(struct peers *peers, struct in6_addr network, int64_t now)
{
	cleanup_free struct peer *peer = calloc(1, sizeof(*peer));
	const bool v4 = IN6_IS_ADDR_V4MAPPED(&network);
	char text[INET6_ADDRSTRLEN];

	if (!peer)
		return NULL;
	if (peers->count >= peers->count_max)
		idle_forget(peers);
	*peer = (struct peer){ .network = network, .refilled = now };
	inet_ntop(v4 ? AF_INET : AF_INET6, network.s6_addr + (v4 ? 12 : 0), text, sizeof(text));
	snprintf(peer->name, sizeof(peer->name), "%s%s", text, v4 ? "" : "/64");
	peer_refill(peers, peer, PEER_BURST_S);
	if (!tsearch(peer, &peers->tree, network_compare))
		return NULL;
	peers->count++;
	return TAKE_PTR(peer);
}

struct peer *peer_find(struct peers *peers, const struct sockaddr *address, int64_t now)
{
	const struct in6_addr network = network_of(address);
	struct peer **found = tfind(&network, &peers->tree, network_compare);
	struct peer *peer = found ? *found : peer_new(peers, network, now);

	if (found)
		TAILQ_REMOVE(&peers->list, peer, link);
	if (peer)
		TAILQ_INSERT_TAIL(&peers->list, peer, link);
	return peer;
}

bool peer_admit(const struct peers *peers, struct peer *peer, enum allowance what, int64_t now)
{
	peer_refill(peers, peer, (double)(now - peer->refilled) / NS_PER_S);
	peer->refilled = now;
	if (peer->left[what] < 1 || (what == ALLOW_REQUESTS && peer->left[ALLOW_WORK] <= 0)) {
		peer->refused++;
		return false;
	}
	peer->left[what]--;
	return true;
}

void peer_charge(struct peer *peer, int64_t work_ns)
{
	peer->left[ALLOW_WORK] -= (double)work_ns / NS_PER_S;
}

struct peer *peer_greediest(const struct peers *peers, enum holding what)
{
	struct peer *peer, *most = NULL;

	TAILQ_FOREACH(peer, &peers->list, link)
	if (!most || peer->held[what] > most->held[what])
		most = peer;
	return most;
}
