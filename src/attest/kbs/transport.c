#include "attest/kbs/transport.h"

#include <curl/curl.h>
#include <event2/dns.h>
#include <event2/event.h>
#include <netdb.h>
#include <string.h>

#include "base/notes.h"
#include "net/url.h"

#define TIMEOUT_S 30
#define CA_SIZE_MAX (4 << 20)

DEFINE_CLEANUP(struct curl_slist *, curl_slist_free_all)
#define cleanup_slist CLEANUP(curl_slist_free_allp)
DEFINE_CLEANUP(struct transport *, transport_free)

struct transport {
	CURL *curl;
	struct net_url url;
	double timeout_s;
	char problem[CURL_ERROR_SIZE];

	/*
	 * libc would read the host's resolv.conf after host_enter(), and not find a Service. This
	 * resolver reads the pod's once. NULL if the URL has an address.
	 */
	struct event_base *events;
	struct evdns_base *dns;
};

void transport_free(struct transport *transport)
{
	if (!transport)
		return;
	curl_easy_cleanup(transport->curl);
	if (transport->dns)
		evdns_base_free(transport->dns, 0);
	if (transport->events)
		event_base_free(transport->events);
	free(transport);
}

static int url_parse(const char *text, struct net_url *url, struct error *error)
{
	struct error cause;
	size_t len;

	if (net_url_parse(text ?: "", url, &cause) < 0)
		return error_set(error, -EINVAL, "--broker: %s", cause.text);
	/* Nothing else authenticates the broker: anybody can encrypt a key to the client's. */
	if (!url->http || !url->tls || strchr(url->path, '?'))
		return error_set(error, -EINVAL,
				 "--broker must be an https:// URL without a query");
	for (len = strlen(url->path); len && url->path[len - 1] == '/';)
		url->path[--len] = '\0';
	return 0;
}

/* A blob, since libcurl would read a file only when it connects. */
static int trust_set(CURL *curl, const char *path, struct error *error)
{
	cleanup_bytes struct bytes pem = {};
	struct curl_blob blob;
	char *standard = NULL;
	int r;

	curl_easy_getinfo(curl, CURLINFO_CAINFO, &standard);
	path = path ?: standard;
	if (!path)
		return error_set(error, -EINVAL, "this system has no list of CAs: give --ca");
	r = bytes_read(path, CA_SIZE_MAX, &pem, error);
	if (r < 0)
		return r;
	if (!strstr((const char *)pem.data, "-----BEGIN CERTIFICATE-----"))
		return error_set(error, -EINVAL, "%s holds no PEM certificate", path);
	blob = (struct curl_blob){ (void *)pem.data, pem.len, CURL_BLOB_COPY };
	if (curl_easy_setopt(curl, CURLOPT_CAINFO_BLOB, &blob) ||
	    curl_easy_setopt(curl, CURLOPT_CAINFO, NULL) ||
	    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL))
		return error_set(error, -EINVAL, "libcurl does not take the CAs of %s", path);
	return 0;
}

static size_t on_body(const char *data, size_t size, size_t count, void *context)
{
	struct bytes *body = context;
	const size_t len = size * count;

	if (len > TRANSPORT_REPLY_MAX - body->len)
		return 0;
	memcpy((uint8_t *)body->data + body->len, data, len);
	body->len += len;
	return len;
}

static bool curl_prepare(struct transport *transport)
{
	CURL *curl = transport->curl = curl_easy_init();

	return curl && !curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "https") &&
	       !curl_easy_setopt(curl, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2) &&
	       !curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
	       !curl_easy_setopt(curl, CURLOPT_PROXY, "") &&
	       !curl_easy_setopt(curl, CURLOPT_COOKIEFILE, "") &&
	       !curl_easy_setopt(curl, CURLOPT_USERAGENT, "gpuguard-attest") &&
	       !curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(transport->timeout_s * 1000)) &&
	       !curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transport->problem) &&
	       !curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
}

static bool dns_prepare(struct transport *transport)
{
	if (net_url_is_address(transport->url.host))
		return true;
	transport->events = event_base_new();
	transport->dns = transport->events ? evdns_base_new(transport->events, 0) : NULL;
	/* Without the file it has defaults, and still reads the hosts. */
	if (transport->dns)
		evdns_base_resolv_conf_parse(transport->dns, DNS_OPTIONS_ALL, "/etc/resolv.conf");
	return transport->dns;
}

int transport_new(const struct collect_options *options, struct transport **ret,
		  struct error *error)
{
	CLEANUP(transport_freep) struct transport *transport = calloc(1, sizeof(*transport));
	int r;

	if (!transport)
		return error_set(error, -ENOMEM, "cannot make a client: %m");
	transport->timeout_s = options->timeout_s > 0 ? options->timeout_s : TIMEOUT_S;
	r = url_parse(options->broker, &transport->url, error);
	if (r < 0)
		return r;
	if (!curl_prepare(transport) || !dns_prepare(transport))
		return error_set(error, -ENOMEM, "cannot make a client: %m");
	r = trust_set(transport->curl, options->ca, error);
	if (r == 0)
		*ret = TAKE_PTR(transport);
	return r;
}

void transport_forget(struct transport *transport)
{
	curl_easy_setopt(transport->curl, CURLOPT_COOKIELIST, "ALL");
}

struct lookup {
	bool done;
	int result;
	char line[1024]; /* for CURLOPT_RESOLVE: "HOST:PORT:[ADDRESS],..." */
};

static void on_found(int result, struct evutil_addrinfo *found, void *context)
{
	struct lookup *lookup = context;
	char address[INET6_ADDRSTRLEN];

	lookup->done = true;
	lookup->result = result;
	for (const struct evutil_addrinfo *at = found; at; at = at->ai_next) {
		const size_t len = strlen(lookup->line);

		if (len + sizeof(address) + 3 < sizeof(lookup->line) &&
		    getnameinfo(at->ai_addr, at->ai_addrlen, address, sizeof(address), NULL, 0,
				NI_NUMERICHOST) == 0)
			snprintf(lookup->line + len, sizeof(lookup->line) - len, "%s[%s]",
				 at == found ? "" : ",", address);
	}
	if (found)
		evutil_freeaddrinfo(found);
}

static void on_late(int fd __attribute__((unused)), short what __attribute__((unused)),
		    void *request)
{
	evdns_getaddrinfo_cancel(request);
}

static int host_find(const struct transport *transport, struct curl_slist **ret,
		     struct error *error)
{
	const struct evutil_addrinfo hints = { .ai_socktype = SOCK_STREAM };
	const long ms = (long)(transport->timeout_s * 1000);
	const struct net_url *url = &transport->url;
	struct evdns_getaddrinfo_request *request;
	struct lookup lookup = {};
	struct event *timer;

	snprintf(lookup.line, sizeof(lookup.line), "%s:%u:", url->host, url->port);
	request = evdns_getaddrinfo(transport->dns, url->host, NULL, &hints, on_found, &lookup);
	timer = request ? evtimer_new(transport->events, on_late, request) : NULL;
	if (timer)
		evtimer_add(timer, (&(struct timeval){ ms / 1000, ms % 1000 * 1000 }));
	while (!lookup.done)
		event_base_loop(transport->events, EVLOOP_ONCE);
	if (timer)
		event_free(timer);
	if (lookup.result)
		return error_set(error, -EHOSTUNREACH, "cannot find the broker %s: %s", url->host,
				 lookup.result == EVUTIL_EAI_CANCEL
					 ? "DNS did not answer in time"
					 : evutil_gai_strerror(lookup.result));
	*ret = curl_slist_append(NULL, lookup.line);
	return *ret ? 0 : error_set(error, -ENOMEM, "cannot find the broker: %m");
}

static bool header_add(struct curl_slist **headers, const char *prefix, const char *value)
{
	cleanup_free char *line = NULL;
	struct curl_slist *longer;

	if (asprintf(&line, "%s%s", prefix, value) < 0) {
		line = NULL;
		return false;
	}
	longer = curl_slist_append(*headers, line);
	*headers = longer ?: *headers;
	return longer;
}

static int failure_explain(const struct transport *transport, CURLcode code, struct error *error)
{
	cleanup_json json_t *cause =
		json_line(*transport->problem ? transport->problem : curl_easy_strerror(code));
	const char *broker = transport->url.authority;

	if (code == CURLE_WRITE_ERROR)
		return error_set(error, -EMSGSIZE,
				 "the reply of the broker %s is larger than the limit of %d bytes",
				 broker, TRANSPORT_REPLY_MAX);
	if (code == CURLE_PEER_FAILED_VERIFICATION)
		return error_set(error, -EKEYREJECTED,
				 "the broker %s is not trusted (see --ca): %s", broker,
				 json_string_value(cause) ?: "");
	return error_set(error, code == CURLE_OPERATION_TIMEDOUT ? -ETIMEDOUT : -ECONNREFUSED,
			 "no answer from the broker %s: %s", broker,
			 json_string_value(cause) ?: "");
}

int transport_request(struct transport *transport, const char *path, const char *bearer_token,
		      const char *body, struct bytes *ret, struct error *error)
{
	cleanup_bytes struct bytes reply = { calloc(1, TRANSPORT_REPLY_MAX + 1), 0 };
	cleanup_slist struct curl_slist *headers = NULL, *addresses = NULL;
	char url[sizeof(transport->url) + 1024];
	CURL *curl = transport->curl;
	long status = 0;
	CURLcode code;
	int r;

	if (bearer_token && strpbrk(bearer_token, "\r\n"))
		return error_set(error, -EINVAL, "the bearer token has a line break");
	if (snprintf(url, sizeof(url), "https://%s%s%s", transport->url.authority,
		     transport->url.path, path) >= (int)sizeof(url))
		return error_set(error, -ENAMETOOLONG, "cannot ask the broker: %m");
	if (transport->dns && (r = host_find(transport, &addresses, error)) < 0)
		return r;
	if (!reply.data || !header_add(&headers, "Expect:", "") ||
	    (body && !header_add(&headers, "Content-Type: ", "application/json")) ||
	    (bearer_token && !header_add(&headers, "Authorization: Bearer ", bearer_token)) ||
	    curl_easy_setopt(curl, CURLOPT_URL, url) ||
	    curl_easy_setopt(curl, CURLOPT_RESOLVE, addresses) ||
	    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers) ||
	    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply) ||
	    (body ? curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body)
		  : curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L)))
		return error_set(error, -ENOMEM, "cannot ask the broker: %m");

	code = curl_easy_perform(curl) ?: curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	if (code)
		return failure_explain(transport, code, error);
	*ret = (struct bytes){ TAKE_PTR(reply.data), reply.len };
	return (int)status;
}
