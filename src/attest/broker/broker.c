/* The server's life, its audit records and what it offers to extensions. */
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>

#include "attest/broker/audit.h"
#include "attest/broker/folder.h"
#include "attest/broker/server.h"
#include "attest/collateral/store.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/notes.h"

#define TICK_US 250000
#define TICKS_PER_REPORT 40
#define EVIDENCE_HELD_MAX (256 << 20)
#define DESCRIPTORS_SPARE 64

DEFINE_CLEANUP(struct event *, event_free)
#define cleanup_event CLEANUP(event_freep)

struct event_base *broker_events(struct broker *broker)
{
	return broker->events;
}

int broker_route(struct broker *broker, const char *path, broker_handler *handler, void *context)
{
	if (broker->route_count == ROUTES_MAX)
		return -E2BIG;
	broker->routes[broker->route_count++] = (struct route){ path, handler, context };
	return 0;
}

int broker_check_policy(const struct broker *broker, const struct reference *policy,
			const char *name, struct error *error)
{
	int r = keystore_check_policy(broker->store, policy, name, error);
	const json_t *root;
	size_t i;

	if (r < 0)
		return r;
	json_array_foreach(policy->test_roots, i, root)
		json_object_set_new(broker->test_roots, json_string_value(root), json_true());
	return 0;
}

void broker_reply(struct broker_request *request, json_t *body)
{
	request_answer(request, HTTP_OK, body);
}

void broker_refuse(struct broker_request *request, int status, const char *kind, const char *detail)
{
	request_answer(request, status,
		       json_pack("{ss+ so}", "type",
				 "https://github.com/confidential-containers/kbs/errors/", kind,
				 "detail", json_line(detail)));
}

/* A copy for a log collector. It is dropped if the reader stalls; the file is the record. */
static void record_print(const json_t *record)
{
	cleanup_free char *line = json_dumps(record, JSON_COMPACT);

	if (line)
		dprintf(STDOUT_FILENO, "%s\n", line);
}

int broker_audit(struct broker *broker, const struct broker_request *request, const char *event,
		 const char *decision, json_t *details)
{
	const struct session *session = request ? request->session : NULL;
	cleanup_json json_t *taken = details;
	cleanup_json json_t *record = audit_record(
		event, decision,
		json_pack("{ss ss* ss* ss*}", "environment",
			  broker->store->test ? "test" : "production", "peer",
			  request ? request->address : NULL, "session",
			  session ? session->id : NULL, "tee", session ? session->tee : NULL));
	struct error error;
	int r;

	json_object_update_missing(record, taken);
	if (broker->unrecorded)
		json_object_set_new(record, "unrecorded", json_integer(broker->unrecorded));
	r = audit_write(broker->store->folder, record, &error);
	if (r < 0 && !broker->unrecorded)
		log_line("%s", error.text);
	broker->unrecorded = r < 0 ? broker->unrecorded + 1 : 0;
	if (broker->options.print_audit && (r == 0 || strcmp(decision, "denied") == 0))
		record_print(record);
	return r;
}

static void denial_audit(struct broker_request *request, const char *event, json_t *details,
			 const char *cause)
{
	details = details ?: json_object();
	if (!json_object_get(details, "reasons"))
		json_object_set_new(details, "reasons", json_pack("[o]", json_line(cause)));
	broker_audit(request->broker, request, event, "denied", details);
}

void request_deny(struct broker_request *request, const char *event, json_t *details, int status,
		  const char *kind, const char *detail)
{
	denial_audit(request, event, details, detail);
	broker_refuse(request, status, kind, detail);
}

/* Not the protocol's 401, which would tell a machine that it has been judged. */
void request_fail(struct broker_request *request, const char *event, json_t *details,
		  const struct error *error)
{
	log_line("%s", error->text);
	denial_audit(request, event, details, error->text);
	broker_refuse(request, HTTP_SERVUNAVAIL, "Unavailable",
		      "the broker cannot use its key store; its log has the cause");
}

void request_health(struct broker_request *request)
{
	struct keystore *store = request->broker->store;
	struct error error;
	const bool audit = audit_check(store->folder, &error) == 0;
	const bool token = keystore_connect(store, false, &error) == 0;

	request_answer(request, audit && token ? HTTP_OK : HTTP_SERVUNAVAIL,
		       json_pack("{sb sb sb ss}", "healthy", audit && token, "audit", audit,
				 "token", token, "environment",
				 store->test ? "test" : "production"));
}

/* Folded, or a flood would fill the log. */
static void refusals_report(struct broker *broker)
{
	struct peer *peer;

	TAILQ_FOREACH(peer, &broker->peers.list, link)
	{
		if (peer->refused)
			broker_audit(broker, NULL, "limit", "denied",
				     json_pack("{ss sI}", "peer", peer->name, "count",
					       (json_int_t)peer->refused));
		peer->refused = 0;
	}
}

static void on_tick(int fd, short what, void *context)
{
	const int64_t now = clock_ns(CLOCK_MONOTONIC);
	struct broker *broker = context;
	struct error error;
	int r = identity_refresh(&broker->identity, &error);

	(void)fd, (void)what;
	if (r < 0)
		log_line("%s; the last certificate stays in use", error.text);
	else if (r > 0)
		log_line("now using the new %s", broker->identity.certificate);
	audit_rotate(broker->options.store, broker->options.audit_max);
	listener_tick(broker, now);
	sessions_expire(&broker->sessions, now);
	if (++broker->ticks % TICKS_PER_REPORT == 0)
		refusals_report(broker);
}

static void on_signal(int number, short what, void *events)
{
	(void)number, (void)what;
	event_base_loopbreak(events);
}

static int process_prepare(const struct broker_options *options, struct error *error)
{
	struct rlimit limit = {};

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* A core dump would hold the PIN, and perhaps a key. */
	setrlimit(RLIMIT_CORE, &limit);
	if (options->print_audit)
		file_unblock(STDOUT_FILENO);
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
	if (limit.rlim_max < options->connections_max + DESCRIPTORS_SPARE)
		return error_set(error, -EMFILE,
				 "only %llu files may be open: lower --max-connections from %zu",
				 (unsigned long long)limit.rlim_max, options->connections_max);
	return 0;
}

static char *identity_path(const char *given, const char *store, const char *name)
{
	char path[PATH_MAX];

	return strdup(given ?: folder_path(path, store, name));
}

static int broker_prepare(struct broker *broker, struct error *error)
{
	const struct broker_options *options = &broker->options;
	int r;

	TAILQ_INIT(&broker->connections);
	peers_init(&broker->peers, options->rate, options->sessions_max + options->connections_max);
	sessions_init(&broker->sessions, &broker->peers, options->sessions_max, EVIDENCE_HELD_MAX);
	if ((r = process_prepare(options, error)) < 0 ||
	    (r = keystore_open(options->store, &broker->store, error)) < 0 ||
	    (r = keystore_connect(broker->store, false, error)) < 0 ||
	    (r = audit_check(options->store, error)) < 0)
		return r;
	if (options->collateral && access(options->collateral, X_OK) < 0)
		return error_set(error, -errno, "cannot read %s: %m", options->collateral);
	/* A new volume is an empty store until `collateral` has run. */
	if (options->collateral && (r = collateral_create(options->collateral, error)) < 0)
		return r;
	broker->identity.certificate =
		identity_path(options->certificate, options->store, "tls.crt");
	broker->identity.key = identity_path(options->key, options->store, "tls.key");
	broker->events = event_base_new();
	broker->token_key = jwk_generate();
	broker->test_roots = json_object();
	if (!broker->identity.certificate || !broker->identity.key || !broker->events ||
	    !broker->token_key || !broker->test_roots)
		return error_set(error, -ENOMEM, "cannot start: %m");
	return identity_refresh(&broker->identity, error);
}

static void broker_done(struct broker *broker)
{
	listener_stop(broker);
	sessions_expire(&broker->sessions, INT64_MAX);
	if (broker->events)
		event_base_free(broker->events);
	peers_done(&broker->peers);
	identity_done(&broker->identity);
	EVP_PKEY_free(broker->token_key);
	json_decref(broker->test_roots);
	keystore_close(broker->store);
}

static int broker_loop(struct broker *broker, struct error *error)
{
	struct event_base *events = broker->events;
	cleanup_event struct event *tick = event_new(events, -1, EV_PERSIST, on_tick, broker);
	cleanup_event struct event *term = evsignal_new(events, SIGTERM, on_signal, events);
	cleanup_event struct event *interrupt = evsignal_new(events, SIGINT, on_signal, events);
	int r;

	if (!tick || !term || !interrupt || event_add(term, NULL) < 0 ||
	    event_add(interrupt, NULL) < 0 || event_add(tick, &(struct timeval){ 0, TICK_US }) < 0)
		return error_set(error, -ENOMEM, "cannot start: %m");
	if ((r = listener_start(broker, error)) < 0)
		return r;
	broker_audit(broker, NULL, "broker.start", "done", NULL);
	if (event_base_dispatch(events) < 0)
		return error_set(error, -EIO, "the event loop failed");
	refusals_report(broker);
	broker_audit(broker, NULL, "broker.stop", "done", NULL);
	return 0;
}

int broker_run(const struct broker_options *options, struct error *error)
{
	CLEANUP(broker_done) struct broker broker = { .options = *options };
	const struct broker_extension *extension = options->extension;
	int r;

	if ((r = broker_prepare(&broker, error)) < 0 ||
	    (extension && (r = extension->start(&broker, error)) < 0))
		return r;
	r = broker_loop(&broker, error);
	if (extension)
		extension->stop();
	return r;
}
