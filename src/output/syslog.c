/*
 * Syslog has no acknowledgements. The nearest thing is the peer's TCP having taken a batch and the
 * connection outliving that by a moment. Until then the batch is kept, for the next connection.
 */
#include "output/syslog.h"

#include <event2/buffer.h>
#include <event2/bufferevent_ssl.h>
#include <inttypes.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "base/clock.h"
#include "net/net.h"
#include "output/ocsf.h"

#define QUEUE_MAX (4 << 20)
#define CONNECT_TIMEOUT_S 10
#define POLL_MS 50
#define PORTABLE_SIZE 8192 /* what RFC 5425 asks every server to take */
#define LOSSES_MAX 5
#define STALL_S 30
#define KEEPALIVE_S 60
#define STEADY_S 10 /* a connection that lasts this long resets the back-off */
#define DRAIN_TIMEOUT_S 1

#define FACILITY_AUTHPRIV 10
#define TIMESTAMP_MAX 32
#define HOSTNAME_MAX 255
#define MSGID_MAX 32

struct batch {
	struct evbuffer *frames;
	uint64_t count;
};

struct syslog {
	struct sink *sink;
	struct net *net;
	pid_t pid;
	struct net_attempt *attempt;
	struct bufferevent *stream;
	struct event *timer; /* with a stream, to poll it; without, to connect */
	struct batch sending, waiting;
	size_t unacknowledged; /* bytes, at the last poll */
	int64_t stalled_ns, steady_ns;
	unsigned int losses;   /* of connections, under this batch */
	unsigned int failures; /* in a row */
};

int syslog_parse_url(const char *text, struct net_url *ret, struct error *error)
{
	struct error cause;

	if (net_url_parse(text, ret, &cause) < 0)
		return error_set(error, -EINVAL,
				 "--syslog: %s; write tcp://HOST:PORT or tls://HOST:PORT",
				 cause.text);
	if (ret->http || strcmp(ret->path, "/") != 0)
		return error_set(error, -EINVAL, "--syslog is tcp://HOST:PORT or tls://HOST:PORT");
	return 0;
}

/* A field is printable ASCII without a space, or "-" if there is none. */
static char *field_put(char *at, const char *text, size_t most)
{
	size_t len = strnlen(text, most);

	for (size_t i = 0; i < len; i++)
		*at++ = text[i] > ' ' && text[i] <= '~' ? text[i] : '_';
	return stpcpy(at, len ? " " : "- ");
}

size_t syslog_header(const json_t *event, pid_t pid, size_t len,
		     char text[static SYSLOG_HEADER_SIZE])
{
	static const int levels[] = {
		[SEVERITY_INFORMATIONAL] = 6, [SEVERITY_LOW] = 5,      [SEVERITY_MEDIUM] = 4,
		[SEVERITY_HIGH] = 3,          [SEVERITY_CRITICAL] = 2,
	};
	char header[SYSLOG_HEADER_SIZE - 24], *at = header;

	at += sprintf(at, "<%d>1 ", FACILITY_AUTHPRIV * 8 + levels[ocsf_severity(event)]);
	at = field_put(at, json_text_at(event, "time"), TIMESTAMP_MAX);
	at = field_put(at, json_text_at(event, "node"), HOSTNAME_MAX);
	at += sprintf(at, "gpuguard %d ", pid);
	at = field_put(at, json_text_at(event, "rule"), MSGID_MAX);
	at = stpcpy(at, "- ");
	return snprintf(text, SYSLOG_HEADER_SIZE, "%zu %s", (size_t)(at - header) + len, header);
}

static void syslog_account(struct syslog *syslog)
{
	syslog->sink->queued = evbuffer_get_length(syslog->sending.frames) +
			       evbuffer_get_length(syslog->waiting.frames);
}

static void syslog_retry(struct syslog *syslog)
{
	if (syslog->stream) {
		bufferevent_free(TAKE_PTR(syslog->stream));
		if (clock_ns(CLOCK_MONOTONIC) > syslog->steady_ns)
			syslog->failures = 0;
	}
	sink_timer_set(syslog->timer, sink_backoff_ms(++syslog->failures));
}

static void batch_send(struct syslog *syslog)
{
	struct batch *batch = &syslog->sending;
	size_t len;

	if (!batch->count) {
		const struct batch empty = *batch;

		*batch = syslog->waiting;
		syslog->waiting = empty;
	}
	if (!batch->count)
		return;

	len = evbuffer_get_length(batch->frames);
	if (!evbuffer_pullup(batch->frames, -1) ||
	    bufferevent_write(syslog->stream, evbuffer_pullup(batch->frames, -1), len) < 0) {
		sink_fail(syslog->sink, -ENOMEM, "%m");
		syslog_retry(syslog);
		return;
	}
	syslog->unacknowledged = len;
	syslog->stalled_ns = deadline_after(STALL_S);
	sink_timer_set(syslog->timer, POLL_MS);
}

static void batch_poll(struct syslog *syslog)
{
	size_t left = evbuffer_get_length(bufferevent_get_output(syslog->stream));
	struct batch *batch = &syslog->sending;
	int in_kernel = 0;

	ioctl(bufferevent_getfd(syslog->stream), SIOCOUTQ, &in_kernel);
	left += in_kernel;
	if (!left && !syslog->unacknowledged) {
		sink_deliver(syslog->sink, batch->count);
		evbuffer_drain(batch->frames, evbuffer_get_length(batch->frames));
		batch->count = syslog->failures = syslog->losses = 0;
		syslog_account(syslog);
		batch_send(syslog);
		return;
	}

	if (left != syslog->unacknowledged)
		syslog->stalled_ns = deadline_after(STALL_S);
	syslog->unacknowledged = left;
	if (clock_ns(CLOCK_MONOTONIC) < syslog->stalled_ns) {
		sink_timer_set(syslog->timer, POLL_MS);
		return;
	}
	sink_fail(syslog->sink, -ETIMEDOUT, "the server has taken nothing for %d s", STALL_S);
	syslog_retry(syslog);
}

static void on_input(struct bufferevent *stream, void *context __attribute__((unused)))
{
	struct evbuffer *input = bufferevent_get_input(stream);

	evbuffer_drain(input, evbuffer_get_length(input));
}

/* Some servers answer a frame above their limit by closing, and would do so for ever. */
static void batch_drop_long(struct syslog *syslog)
{
	struct batch *batch = &syslog->sending;

	for (size_t left = batch->count; left; left--) {
		char frame[SYSLOG_HEADER_SIZE + PORTABLE_SIZE], *text;
		size_t len;

		evbuffer_copyout(batch->frames, frame, sizeof(frame));
		len = strtoul(frame, &text, 10);
		if (len > PORTABLE_SIZE ||
		    evbuffer_add(batch->frames, frame, text + 1 - frame + len) < 0) {
			sink_drop(syslog->sink, DROP_REFUSED, 1);
			batch->count--;
		}
		evbuffer_drain(batch->frames, text + 1 - frame + len);
	}
	syslog_account(syslog);
}

static void on_closed(struct bufferevent *stream __attribute__((unused)),
		      short what __attribute__((unused)), void *context)
{
	struct syslog *syslog = context;

	/* Servers close idle connections as a matter of course. */
	if (syslog->sending.count)
		sink_fail(syslog->sink, -ECONNRESET, "the connection was lost");
	if (syslog->sending.count && ++syslog->losses % LOSSES_MAX == 0)
		batch_drop_long(syslog);
	syslog_retry(syslog);
}

static void on_connected(void *context, struct bufferevent *stream, const char *problem)
{
	const int on = 1, idle = KEEPALIVE_S;
	struct syslog *syslog = context;

	syslog->attempt = NULL;
	syslog->stream = stream;
	if (!stream) {
		sink_fail(syslog->sink, -ECONNREFUSED, "%s", problem);
		syslog_retry(syslog);
		return;
	}
	setsockopt(bufferevent_getfd(stream), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof(on));
	setsockopt(bufferevent_getfd(stream), IPPROTO_TCP, TCP_KEEPIDLE, &idle, sizeof(idle));
	bufferevent_setcb(stream, on_input, NULL, on_closed, syslog);
	bufferevent_enable(stream, EV_READ | EV_WRITE);
	syslog->steady_ns = deadline_after(STEADY_S);
	if (!syslog->sink->queued)
		sink_deliver(syslog->sink, 0);
	batch_send(syslog);
}

static void on_timer(int fd __attribute__((unused)), short what __attribute__((unused)),
		     void *context)
{
	struct syslog *syslog = context;

	if (syslog->stream) {
		batch_poll(syslog);
		return;
	}
	syslog->attempt = net_connect(syslog->net, CONNECT_TIMEOUT_S, on_connected, syslog);
	if (!syslog->attempt)
		on_connected(syslog, NULL, "out of memory");
}

int syslog_new(struct event_base *base, const struct output_options *options, struct sink *sink,
	       struct syslog **ret, struct error *error)
{
	const struct net_tls tls = { .ca_file = options->syslog_ca };
	struct syslog *syslog = malloc(sizeof(*syslog));
	struct net_url url;
	int r;

	if (!syslog)
		return error_set(error, -ENOMEM, "cannot set up syslog: %m");
	*sink = (struct sink){ "syslog", .capacity = QUEUE_MAX };
	*syslog = (struct syslog){ .sink = sink,
				   .pid = getpid(),
				   .timer = evtimer_new(base, on_timer, syslog),
				   .sending.frames = evbuffer_new(),
				   .waiting.frames = evbuffer_new() };
	r = syslog_parse_url(options->syslog, &url, error)
		    ?: net_new(base, &url, &tls, &syslog->net, error);
	if (r == 0 && (!syslog->timer || !syslog->sending.frames || !syslog->waiting.frames))
		r = error_set(error, -ENOMEM, "cannot set up syslog: %m");
	if (r < 0) {
		syslog_free(syslog);
		return r;
	}
	sink_timer_set(syslog->timer, 0);
	*ret = syslog;
	return 0;
}

void syslog_write(struct syslog *syslog, const json_t *event, const char *line, size_t len)
{
	char header[SYSLOG_HEADER_SIZE];
	size_t header_len = syslog_header(event, syslog->pid, --len, header);
	struct evbuffer_iovec parts[] = { { header, header_len }, { (char *)line, len } };

	if (syslog->sink->queued + header_len + len > QUEUE_MAX) {
		sink_drop(syslog->sink, DROP_OVERFLOW, 1);
		return;
	}
	/* This reserves the room for both parts first, so it never adds half a frame. */
	if (!evbuffer_add_iovec(syslog->waiting.frames, parts, ARRAY_SIZE(parts))) {
		sink_drop(syslog->sink, DROP_ERROR, 1);
		return;
	}
	syslog->waiting.count++;
	syslog_account(syslog);
	if (syslog->stream && !syslog->sending.count)
		batch_send(syslog);
}

/* The event loop has stopped, so this goes past libevent. Returns whether everything went. */
static bool syslog_drain(struct syslog *syslog)
{
	struct evbuffer *output = bufferevent_get_output(syslog->stream);
	SSL *session = bufferevent_openssl_get_ssl(syslog->stream);
	int64_t deadline = deadline_after(DRAIN_TIMEOUT_S);
	size_t left;

	evbuffer_add_buffer(output, syslog->waiting.frames);
	evbuffer_unfreeze(output, true);
	while ((left = evbuffer_get_length(output)) && clock_ns(CLOCK_MONOTONIC) < deadline) {
		const void *bytes = evbuffer_pullup(output, -1);
		ssize_t done = session ? SSL_write(session, bytes, (int)left)
				       : write(bufferevent_getfd(syslog->stream), bytes, left);

		if (done > 0)
			evbuffer_drain(output, done);
		else
			deadline_nap(deadline);
	}
	if (session && !left)
		SSL_shutdown(session);
	return !left;
}

void syslog_free(struct syslog *syslog)
{
	uint64_t queued = syslog ? syslog->sending.count + syslog->waiting.count : 0;

	if (!syslog)
		return;
	if (!(syslog->stream && syslog_drain(syslog)) && queued)
		log_line("output to syslog: stopping with up to %" PRIu64 " events unsent", queued);
	if (syslog->stream)
		bufferevent_free(syslog->stream);
	net_connect_cancel(syslog->attempt);
	net_free(syslog->net);
	if (syslog->timer)
		event_free(syslog->timer);
	if (syslog->sending.frames)
		evbuffer_free(syslog->sending.frames);
	if (syslog->waiting.frames)
		evbuffer_free(syslog->waiting.frames);
	free(syslog);
}
