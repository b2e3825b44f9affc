/* One challenge, and the evidence that answered it. */
#pragma once

#include "attest/broker/peer.h"
#include "attest/jose/jwe.h"
#include "attest/kbs/wire.h"

#define SESSION_ID_SIZE 33
#define SESSION_COOKIE_SIZE 65

enum session_state {
	SESSION_CHALLENGED,
	SESSION_SPENT,    /* on something that was not evidence */
	SESSION_REJECTED, /* the evidence is kept for extensions */
	SESSION_ATTESTED,
};

struct session {
	char id[SESSION_ID_SIZE]; /* a hash of the cookie, so the log and the token can name it */
	char tee[4], nonce[45];
	enum session_state state;
	bool has_visited; /* an extension's route; each visit costs an appraisal */
	int64_t expires;
	struct wire_attestation attestation;
	EVP_PKEY *key;
	char *token;

	struct peer *peer; /* NULL once it has ended */
	size_t size, references;
	TAILQ_ENTRY(session) link;
};

struct sessions {
	struct peers *peers;
	size_t count_max, size_max;
	size_t count, size;
	void *tree;
	TAILQ_HEAD(, session) list; /* the oldest first */
};

void sessions_init(struct sessions *sessions, struct peers *peers, size_t count_max,
		   size_t size_max);

/* Ends those that have expired; INT64_MAX ends all. */
void sessions_expire(struct sessions *sessions, int64_t now);

/*
 * A full table never refuses: it ends a session of the peer that has most: one that has failed,
 * or else its oldest. NULL if out of memory.
 */
struct session *session_new(struct sessions *sessions, struct peer *peer, const char *tee,
			    int64_t expires, char ret_cookie[static SESSION_COOKIE_SIZE]);

/* Counts its evidence, and makes room in the same way. That may end this session. */
void session_weigh(struct sessions *sessions, struct session *session);

/* NULL if it is unknown or has expired. */
struct session *session_by_id(const struct sessions *sessions, const char *id, int64_t now);
struct session *session_by_cookies(const struct sessions *sessions, const char *header,
				   int64_t now);

/* A reference keeps the memory of a session that ends. */
struct session *session_hold(struct session *session);
void session_release(struct session *session);
