/* What each client address uses of the broker, so that limits fall on the one that uses most. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

#define PEERS_IDLE_MAX 16384
#define PEER_BURST_S 10     /* each allowance can be saved up for this long */
#define PEER_WORK_SHARE 0.5 /* of the broker's one thread */

enum allowance {
	ALLOW_CONNECTIONS,
	ALLOW_REQUESTS,
	ALLOW_WORK, /* seconds of CPU time */
	ALLOWANCE_COUNT,
};

enum holding {
	HOLD_CONNECTIONS,
	HOLD_SESSIONS,
	HOLD_BYTES,    /* of evidence */
	HOLD_REQUESTS, /* that are not answered yet */
	HOLDING_COUNT,
};

struct peer {
	struct in6_addr network; /* an IPv4 address, mapped, or an IPv6 /64 */
	char name[INET6_ADDRSTRLEN + 3];
	double left[ALLOWANCE_COUNT];
	int64_t refilled;
	size_t held[HOLDING_COUNT];
	uint64_t refused; /* by a limit, and not yet in the audit log */
	TAILQ_ENTRY(peer) link;
};

struct peers {
	double rate; /* requests a second */
	void *tree;
	TAILQ_HEAD(peer_list, peer) list; /* the least recently seen first */
	size_t count, count_max;
};

/* holders_max is the most peers that can hold something at once. */
void peers_init(struct peers *peers, double rate, size_t holders_max);
void peers_done(struct peers *peers);

/* NULL if out of memory. Unless it holds something, a later call may free it. */
struct peer *peer_find(struct peers *peers, const struct sockaddr *address, int64_t now);

/* Takes a connection or a request, unless that allowance or the one for work is used up. */
bool peer_admit(const struct peers *peers, struct peer *peer, enum allowance what, int64_t now);

/* May leave it in debt. */
void peer_charge(struct peer *peer, int64_t work_ns);

/* The one that holds most, the least recently seen among equals. */
struct peer *peer_greediest(const struct peers *peers, enum holding what);
