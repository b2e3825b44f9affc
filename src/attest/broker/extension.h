/* How another module adds flags, routes and audit records to `broker serve`. One thread runs all.
 */
#pragma once

#include "base/error.h"
#include "base/json.h"

struct appraisal;
struct broker;
struct broker_request;
struct event_base;
struct option;
struct reference;

struct broker_extension {
	/* For getopt_long(). Ends with a zeroed entry; each val is below 256. */
	const struct option *options;
	/* Takes a flag by its val. The value, NULL if it has none, lives for ever. Fails as usage.
	 */
	int (*option)(int val, const char *value, struct error *error);
	/* After the flags, before the broker listens. Called even if no flag was given. */
	int (*start)(struct broker *broker, struct error *error);
	/* After a start() that succeeded. Must answer the requests that it still holds. */
	void (*stop)(void);
};

/* attest/fleet defines it. */
extern const struct broker_extension fleet_extension;

struct event_base *broker_events(struct broker *broker);

/*
 * Called only for one POST of a live session that has sent evidence for its challenge, whatever the
 * verdict on that, and within the limits on size and rate. body is a JSON object. The handler must
 * call broker_reply() or broker_refuse() once, now or later; until then the request and the body
 * stay valid, even if the client leaves or the session expires.
 */
typedef void broker_handler(void *context, struct broker_request *request, const json_t *body);

/* The path must outlive the broker. */
int broker_route(struct broker *broker, const char *path, broker_handler *handler, void *context);

/* -EPERM for a test policy in a production store. name is for the error's text. */
int broker_check_policy(const struct broker *broker, const struct reference *policy,
			const char *name, struct error *error);

/*
 * Appraises the session's evidence now, bound to its challenge and key: machine_verify(), after
 * broker_check_policy(). The caller makes and frees the appraisal as for machine_verify().
 */
void broker_appraise(struct broker_request *request, const struct reference *policy,
		     struct appraisal *appraisal);

/* 200. Takes body. */
void broker_reply(struct broker_request *request, json_t *body);

/* The protocol's error, {"type": URI ending in kind, "detail": ...}. Writes no audit record. */
void broker_refuse(struct broker_request *request, int status, const char *kind,
		   const char *detail);

/*
 * Appends a record durably, with "schema", "time", "event" and "decision", then "peer", "session"
 * and "tee" unless request is NULL, then the members of details, which it takes and which may be
 * NULL. Logs a failure and returns it: do not act on a grant that was not recorded.
 */
int broker_audit(struct broker *broker, const struct broker_request *request, const char *event,
		 const char *decision, json_t *details);
