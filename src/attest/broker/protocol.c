/* Finding a request's route and session, and giving out challenges. */
#include <event2/buffer.h>
#include <string.h>

#include "attest/broker/server.h"
#include "attest/jose/jwt.h"
#include "base/clock.h"

#define RESOURCE_PREFIX "/kbs/v0/resource/"

static const char *header_of(const struct broker_request *request, const char *name)
{
	return evhttp_find_header(evhttp_request_get_input_headers(request->http), name) ?: "";
}

/* A token only names a session: each key's policy needs the evidence, which the session has. */
static struct session *session_find(const struct broker_request *request, bool bearer)
{
	static const char scheme[] = "Bearer ";
	const struct broker *broker = request->broker;
	const char *authorization = header_of(request, "Authorization");
	const int64_t now = clock_ns(CLOCK_MONOTONIC);
	struct session *session =
		session_by_cookies(&broker->sessions, header_of(request, "Cookie"), now);
	cleanup_json json_t *claims = NULL;

	if ((session && session->state == SESSION_ATTESTED) || !bearer ||
	    strncasecmp(authorization, scheme, strlen(scheme)) != 0)
		return session;
	claims = jwt_verify(broker->token_key, authorization + strlen(scheme));
	return session_by_id(&broker->sessions, json_text_at(claims, "jti"), now) ?: session;
}

static bool body_parse(struct broker_request *request)
{
	struct evbuffer *input = evhttp_request_get_input_buffer(request->http);

	request->body = json_loadb((const char *)evbuffer_pullup(input, -1),
				   evbuffer_get_length(input), JSON_REJECT_DUPLICATES, NULL);
	evbuffer_drain(input, evbuffer_get_length(input));
	return json_is_object(request->body);
}

/* What is wrong with a request for a challenge, or NULL. */
static const char *auth_problem(const json_t *body)
{
	const json_t *hashes =
		json_object_get(json_object_get(body, "extra-params"), "supported-hash-algorithms");
	const char *tee = json_text_at(body, "tee");
	bool agreed = json_array_size(hashes) == 0;

	for (size_t i = 0; i < json_array_size(hashes); i++)
		agreed |= strcasecmp(json_string_value(json_array_get(hashes, i)) ?: "",
				     "sha384") == 0;
	if (strcmp(json_text_at(body, "version"), WIRE_VERSION) != 0)
		return "the protocol's version must be " WIRE_VERSION;
	if (strcmp(tee, "snp") != 0 && strcmp(tee, "tdx") != 0)
		return "the tee must be snp or tdx";
	return agreed ? NULL : "the client must support the hash algorithm sha384";
}

static void protocol_auth(struct broker_request *request)
{
	struct broker *broker = request->broker;
	const struct broker_options *options = &broker->options;
	const char *problem = auth_problem(request->body);
	char cookie[SESSION_COOKIE_SIZE], header[256];

	session_release(TAKE_PTR(request->session));
	if (problem) {
		request_deny(request, "auth", NULL, 401, "InvalidRequest", problem);
		return;
	}
	request->session = session_hold(session_new(&broker->sessions, request->peer,
						    json_text_at(request->body, "tee"),
						    deadline_after(options->challenge_s), cookie));
	if (!request->session) {
		broker_refuse(request, HTTP_SERVUNAVAIL, "Unavailable",
			      "the broker is out of memory");
		return;
	}
	snprintf(header, sizeof(header),
		 WIRE_COOKIE "=%s; Path=/; Max-Age=%.0f; Secure; HttpOnly; SameSite=Strict", cookie,
		 options->challenge_s + options->session_s + 1);
	evhttp_add_header(evhttp_request_get_output_headers(request->http), "Set-Cookie", header);
	broker_reply(request,
		     json_pack("{ss ss}", "nonce", request->session->nonce, "extra-params", ""));
}

static const struct route *route_find(const struct broker *broker, const char *path)
{
	for (size_t i = 0; i < broker->route_count; i++)
		if (strcmp(broker->routes[i].path, path) == 0)
			return &broker->routes[i];
	return NULL;
}

static void post_serve(struct broker_request *request, const char *path)
{
	const struct route *route = route_find(request->broker, path);
	const bool auth = strcmp(path, "/kbs/v0/auth") == 0;
	const bool attest = strcmp(path, "/kbs/v0/attest") == 0;
	const char *event = auth ? "auth" : attest ? "attest" : "request";
	struct session *session = request->session = session_hold(session_find(request, false));

	if (!auth && !attest && !route) {
		broker_refuse(request, HTTP_NOTFOUND, "InvalidRequestPath",
			      "there is no such path");
	} else if (!auth && !session) {
		request_deny(request, event, NULL, 401, "InvalidCookie",
			     "the session is unknown or has expired");
	} else if (!body_parse(request)) {
		if (attest && session->state == SESSION_CHALLENGED)
			session->state = SESSION_SPENT;
		request_deny(request, event, NULL, 401, "InvalidRequest",
			     "the body is not a JSON object, or has a member twice");
	} else if (auth) {
		protocol_auth(request);
	} else if (attest) {
		protocol_attest(request);
	} else if (session->state != SESSION_ATTESTED && session->state != SESSION_REJECTED) {
		request_deny(request, event, NULL, 401, "UnAuthenticatedCookie",
			     "the session has sent no evidence");
	} else if (session->has_visited) {
		request_deny(request, event, NULL, 401, "InvalidRequest",
			     "the session has made its one request here");
	} else {
		session->has_visited = true;
		route->handler(route->context, request, request->body);
	}
}

void protocol_serve(struct broker_request *request)
{
	const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request->http);
	const enum evhttp_cmd_type method = evhttp_request_get_command(request->http);
	const char *path = evhttp_uri_get_path(uri) ?: "";

	if (method == EVHTTP_REQ_POST) {
		post_serve(request, path);
	} else if (method == EVHTTP_REQ_GET &&
		   strncmp(path, RESOURCE_PREFIX, strlen(RESOURCE_PREFIX)) == 0) {
		request->session = session_hold(session_find(request, true));
		protocol_resource(request, path + strlen(RESOURCE_PREFIX),
				  evhttp_uri_get_query(uri) ?: "");
	} else {
		broker_refuse(request, HTTP_NOTFOUND, "InvalidRequestPath",
			      "there is no such path");
	}
}
