#include "attest/broker/session.h"

#include <openssl/rand.h>
#include <openssl/sha.h>
#include <search.h>
#include <string.h>

#include "base/text.h"

#define RANDOM_SIZE 32

static int id_compare(const void *a, const void *b)
{
	return strcmp(a, b);
}

static void id_of(const char *cookie, size_t len, char ret[static SESSION_ID_SIZE])
{
	uint8_t digest[SHA256_DIGEST_LENGTH];

	SHA256((const uint8_t *)cookie, len, digest);
	text_hex(digest, SESSION_ID_SIZE / 2, ret);
}

static bool random_text(char *text, size_t size, enum encoding encoding)
{
	cleanup_json json_t *encoded = NULL;
	uint8_t random[RANDOM_SIZE];

	if (RAND_bytes(random, sizeof(random)) <= 0 ||
	    !(encoded = bytes_encode(random, sizeof(random), encoding)))
		return false;
	snprintf(text, size, "%s", json_string_value(encoded));
	return true;
}

void sessions_init(struct sessions *sessions, struct peers *peers, size_t count_max,
		   size_t size_max)
{
	*sessions =
		(struct sessions){ .peers = peers, .count_max = count_max, .size_max = size_max };
	TAILQ_INIT(&sessions->list);
}

struct session *session_hold(struct session *session)
{
	if (session)
		session->references++;
	return session;
}

void session_release(struct session *session)
{
	if (!session || --session->references)
		return;
	wire_attestation_done(&session->attestation);
	EVP_PKEY_free(session->key);
	free(session->token);
	free(session);
}

static void session_end(struct sessions *sessions, struct session *session)
{
	tdelete(session, &sessions->tree, id_compare);
	TAILQ_REMOVE(&sessions->list, session, link);
	sessions->count--;
	sessions->size -= session->size;
	session->peer->held[HOLD_SESSIONS]--;
	session->peer->held[HOLD_BYTES] -= session->size;
	session->peer = NULL;
	session_release(session);
}

void sessions_expire(struct sessions *sessions, int64_t now)
{
	for (struct session *session = TAILQ_FIRST(&sessions->list), *next; session;
	     session = next) {
		next = TAILQ_NEXT(session, link);
		if (session->expires <= now)
			session_end(sessions, session);
	}
}

static void sessions_evict(struct sessions *sessions, enum holding what)
{
	struct peer *peer = peer_greediest(sessions->peers, what);
	struct session *session, *chosen = NULL;

	TAILQ_FOREACH(session, &sessions->list, link)
	{
		if (session->peer != peer || (what == HOLD_BYTES && !session->size))
			continue;
		if (session->state == SESSION_SPENT || session->state == SESSION_REJECTED) {
			chosen = session;
			break;
		}
		chosen = chosen ?: session;
	}
	if (chosen)
		session_end(sessions, chosen);
}

struct session *session_new(struct sessions *sessions, struct peer *peer, const char *tee,
			    int64_t expires, char ret_cookie[static SESSION_COOKIE_SIZE])
{
	cleanup_free struct session *session = malloc(sizeof(*session));

	if (!session)
		return NULL;
	*session = (struct session){ .expires = expires, .peer = peer, .references = 1 };
	snprintf(session->tee, sizeof(session->tee), "%s", tee);
	if (!random_text(session->nonce, sizeof(session->nonce), ENCODING_BASE64) ||
	    !random_text(ret_cookie, SESSION_COOKIE_SIZE, ENCODING_HEX))
		return NULL;
	id_of(ret_cookie, strlen(ret_cookie), session->id);
	if (sessions->count >= sessions->count_max)
		sessions_evict(sessions, HOLD_SESSIONS);
	if (!tsearch(session, &sessions->tree, id_compare))
		return NULL;
	TAILQ_INSERT_TAIL(&sessions->list, session, link);
	sessions->count++;
	peer->held[HOLD_SESSIONS]++;
	return TAKE_PTR(session);
}

static size_t evidence_size(const struct evidence *evidence)
{
	size_t size = 0;

	for (size_t i = 0; i < evidence->count; i++)
		size += evidence->files[i].bytes.len;
	return size;
}

void session_weigh(struct sessions *sessions, struct session *session)
{
	session->size = evidence_size(&session->attestation.cpu) +
			evidence_size(&session->attestation.gpus);
	session->peer->held[HOLD_BYTES] += session->size;
	sessions->size += session->size;
	while (sessions->size > sessions->size_max)
		sessions_evict(sessions, HOLD_BYTES);
}

struct session *session_by_id(const struct sessions *sessions, const char *id, int64_t now)
{
	struct session **found = tfind(id, &sessions->tree, id_compare);

	return found && (*found)->expires > now ? *found : NULL;
}

/* The look-up is by a hash, so its timing says nothing about a cookie. */
struct session *session_by_cookies(const struct sessions *sessions, const char *header, int64_t now)
{
	static const char name[] = WIRE_COOKIE "=";
	char id[SESSION_ID_SIZE];

	for (const char *at = header; *at; at += strcspn(at, ";")) {
		at += strspn(at, "; \t");
		if (strncmp(at, name, strlen(name)) != 0)
			continue;
		at += strlen(name);
		id_of(at, strcspn(at, "; \t"), id);
		return session_by_id(sessions, id, now);
	}
	return NULL;
}
