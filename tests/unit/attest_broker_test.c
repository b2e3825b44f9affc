/* The tables that share the broker between its clients. */
#include <arpa/inet.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "attest/broker/session.h"
#include "base/clock.h"

static struct peer *peer_at(struct peers *peers, const char *text)
{
	struct sockaddr_in6 address = { .sin6_family = AF_INET6 };

	assert_int_equal(inet_pton(AF_INET6, text, &address.sin6_addr), 1);
	return peer_find(peers, (struct sockaddr *)&address, 0);
}

static void test_a_peer_is_an_address_or_a_network(void **state)
{
	CLEANUP(peers_done) struct peers peers;
	struct peer *holder;
	char text[64];

	(void)state;
	peers_init(&peers, 1, 1);
	holder = peer_at(&peers, "2001:db8::1");
	assert_ptr_equal(holder, peer_at(&peers, "2001:db8::2"));
	assert_ptr_not_equal(peer_at(&peers, "::ffff:192.0.2.1"),
			     peer_at(&peers, "::ffff:192.0.2.2"));
	holder->held[HOLD_SESSIONS] = 1;
	for (int i = 1; i < 2 * PEERS_IDLE_MAX; i++) {
		snprintf(text, sizeof(text), "2001:db8:%x::", i);
		peer_at(&peers, text);
	}
	assert_int_equal(peers.count, PEERS_IDLE_MAX + 1);
	assert_int_equal(peer_at(&peers, "2001:db8::1")->held[HOLD_SESSIONS], 1);
}

static void test_costly_requests_are_paid_for(void **state)
{
	CLEANUP(peers_done) struct peers peers;
	struct peer *peer;

	(void)state;
	peers_init(&peers, 100, 2);
	peer = peer_at(&peers, "2001:db8::1");
	assert_true(peer_admit(&peers, peer, ALLOW_REQUESTS, 0));
	peer_charge(peer, 6 * NS_PER_S);
	assert_false(peer_admit(&peers, peer, ALLOW_REQUESTS, NS_PER_S));
	assert_true(peer_admit(&peers, peer_at(&peers, "2001:db8:1::"), ALLOW_REQUESTS, NS_PER_S));
	assert_true(peer_admit(&peers, peer, ALLOW_REQUESTS, 3 * NS_PER_S));
}

static void test_floods_spare_a_modest_client(void **state)
{
	static const char *const flooders[] = { "2001:db8:1::", "2001:db8:2::", "2001:db8:3::" };
	static const uint8_t filler[3000];
	CLEANUP(peers_done) struct peers peers;
	char cookie[SESSION_COOKIE_SIZE], header[128];
	struct session *modest, *session;
	struct sessions sessions;
	unsigned int seed = 3;

	(void)state;
	peers_init(&peers, 1, 16);
	sessions_init(&sessions, &peers, 16, 10000);
	modest = session_new(&sessions, peer_at(&peers, "2001:db8::"), "snp", 5000, cookie);
	evidence_add(&modest->attestation.cpu, "report.bin", filler, 1000);
	session_weigh(&sessions, modest);
	snprintf(header, sizeof(header), "a=b; " WIRE_COOKIE "=%s; c=d", cookie);

	for (int now = 0; now < 5000; now++) {
		struct peer *peer = peer_at(&peers, flooders[rand_r(&seed) % ARRAY_SIZE(flooders)]);

		session = session_new(&sessions, peer, "tdx", now + 1 + rand_r(&seed) % 99, cookie);
		session->state = rand_r(&seed) % (SESSION_ATTESTED + 1);
		if (session->state >= SESSION_REJECTED) {
			evidence_add(&session->attestation.gpus, "gpu0/report.bin", filler,
				     rand_r(&seed) % sizeof(filler));
			session_weigh(&sessions, session);
		}
		sessions_expire(&sessions, now);
		assert_true(sessions.count <= 16 && sessions.size <= 10000);
		assert_ptr_equal(session_by_cookies(&sessions, header, now), modest);
	}
	assert_null(session_by_cookies(&sessions, header, 5000));
	sessions_expire(&sessions, INT64_MAX);
	assert_int_equal(sessions.count + sessions.size, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_peer_is_an_address_or_a_network),
		cmocka_unit_test(test_costly_requests_are_paid_for),
		cmocka_unit_test(test_floods_spare_a_modest_client),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
