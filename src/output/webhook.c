#include "output/webhook.h"

#include <event2/buffer.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/file.h"
#include "base/notes.h"
#include "net/http.h"
#include "output/ocsf.h"
#include "output/spool.h"

#define SPOOL_SIZE_DEFAULT (256 << 20)
#define GATHER_MS 100 /* each request costs a handshake, so a burst goes as one */
#define TIMEOUT_S 30
#define RETRY_AFTER_MAX_S 600
#define DEFERRED_PER_PAUSE 32
#define TOKEN_SIZE 8192

DEFINE_CLEANUP(struct evbuffer *, evbuffer_free)

struct webhook {
	const struct output_options *options;
	struct sink *sink;
	struct net *net;
	struct spool *spool;
	struct event *timer;
	struct net_call *call;
	struct spool_batch batch;
	size_t batch_max;
	size_t unreadable;       /* lines of the batch that were left out of the request */
	unsigned int failures;   /* in a row */
	unsigned int deferred;   /* since the last pause */
	uint32_t first_deferred; /* that event's checksum */
	bool has_accepted;       /* a request, since the last event was dropped */
	char token[TOKEN_SIZE];
};

int webhook_parse_url(const char *text, struct net_url *ret, struct error *error)
{
	struct error cause;

	if (net_url_parse(text, ret, &cause) < 0)
		return error_set(error, -EINVAL, "--webhook: %s", cause.text);
	if (!ret->http || (!ret->tls && !net_url_is_loopback(ret)))
		return error_set(
			error, -EINVAL,
			"--webhook must be an https:// URL, or http:// to a loopback address");
	return 0;
}

/* The last good token stays if the file cannot be used. */
static int token_read(struct webhook *webhook, struct error *error)
{
	const char *path = webhook->options->webhook_token_file;
	char text[TOKEN_SIZE];
	size_t len = 0;
	int r;

	if (!path)
		return 0;
	r = file_read_at(AT_FDCWD, path, text, sizeof(text));
	if (r < 0)
		return error_set(error, r, "cannot read the webhook's token in %s: %m", path);
	while (text[len] > ' ' && text[len] <= '~')
		len++;
	if (!len || len == sizeof(text) - 1 || text[len + strspn(text + len, " \t\r\n")])
		return error_set(error, -EINVAL,
				 "%s must hold the webhook's token alone, in under 8 KiB of ASCII",
				 path);
	text[len] = '\0';
	memcpy(webhook->token, text, len + 1);
	return 0;
}

static void webhook_pause(struct webhook *webhook, int retry_after_s)
{
	int64_t backoff_ms = sink_backoff_ms(++webhook->failures);

	webhook->deferred = 0;
	sink_timer_set(webhook->timer,
		       MAX(backoff_ms, INT64_C(1000) * MIN(retry_after_s, RETRY_AFTER_MAX_S)));
}

static void batch_finish(struct webhook *webhook)
{
	sink_drop(webhook->sink, DROP_ERROR, webhook->unreadable);
	spool_consume(webhook->spool);
	sink_timer_set(webhook->timer, webhook->batch.count < webhook->batch_max ? GATHER_MS : 0);
}

static bool status_blames_content(int status)
{
	return status == 400 || status == 413 || status == 422;
}

/* A firewall that dislikes one event answers as a wrong token does, and a bug as an outage does. */
static bool status_is_ambiguous(int status)
{
	return status == 403 || status == 500;
}

/* A pause for each would let a burst of one tenant's events hold up all others for hours. */
static void event_defer(struct webhook *webhook, int retry_after_s)
{
	const struct spool_line *line = webhook->batch.lines;
	uint32_t sum = crc32(0, (const Bytef *)line->text, line->len);
	bool has_come_round = webhook->deferred && sum == webhook->first_deferred;

	if (webhook->deferred++ == 0)
		webhook->first_deferred = sum;
	if (spool_defer(webhook->spool, &webhook->batch) < 0 || has_come_round || retry_after_s ||
	    webhook->deferred == DEFERRED_PER_PAUSE)
		webhook_pause(webhook, retry_after_s);
	else
		sink_timer_set(webhook->timer, 0);
}

static void on_reply(void *context, const struct net_reply *reply)
{
	struct webhook *webhook = context;
	size_t count = webhook->batch.count;
	int status = reply->status;
	bool suspect = status_blames_content(status) || status_is_ambiguous(status);

	webhook->call = NULL;
	if (status >= 200 && status < 300) {
		sink_deliver(webhook->sink, count - webhook->unreadable);
		batch_finish(webhook);
		webhook->batch_max = MIN(2 * webhook->batch_max, SPOOL_BATCH_MAX);
		webhook->failures = webhook->deferred = 0;
		webhook->has_accepted = true;
		return;
	}

	if (status < 0)
		sink_fail(webhook->sink, status, "%s", reply->problem);
	else
		sink_fail(webhook->sink, -EPROTO, "the receiver answered with status %d", status);

	if (suspect && count > 1) {
		webhook->batch_max = count / 2;
		if (reply->retry_after_s)
			webhook_pause(webhook, reply->retry_after_s);
		else
			sink_timer_set(webhook->timer, 0);
	} else if (status_blames_content(status) && webhook->has_accepted) {
		/* Each drop takes a success, or a receiver that refuses everything empties the
		 * spool. */
		webhook->has_accepted = false;
		sink_drop(webhook->sink, DROP_REFUSED, 1);
		batch_finish(webhook);
	} else if (suspect) {
		event_defer(webhook, reply->retry_after_s);
	} else {
		webhook_pause(webhook, reply->retry_after_s);
	}
}

static ssize_t line_convert(const struct spool_line *line, char *finding)
{
	cleanup_json json_t *event = json_loadb(line->text, line->len, JSON_ALLOW_NUL, NULL);

	return event ? ocsf_line(event, finding, OCSF_LINE_SIZE) : -EBADMSG;
}

/* A JSON array. */
static int body_fill(struct webhook *webhook, struct evbuffer *body)
{
	bool convert = webhook->options->webhook_format == OUTPUT_OCSF;
	cleanup_free char *finding = convert ? malloc(OCSF_LINE_SIZE) : NULL;
	int failed = convert && !finding;

	webhook->unreadable = 0;
	for (size_t i = 0; !failed && i < webhook->batch.count; i++) {
		const struct spool_line *line = &webhook->batch.lines[i];
		ssize_t len = convert ? line_convert(line, finding) : (ssize_t)line->len;

		if (len < 0)
			webhook->unreadable++;
		else
			failed = evbuffer_add(body, evbuffer_get_length(body) ? "," : "[", 1) ||
				 evbuffer_add(body, convert ? finding : line->text, len - 1);
	}
	return failed || evbuffer_add(body, "]", 1) || !evbuffer_pullup(body, -1) ? -ENOMEM : 0;
}

static int batch_post(struct webhook *webhook)
{
	CLEANUP(evbuffer_freep) struct evbuffer *body = evbuffer_new();
	struct error ignored;

	if (!body || body_fill(webhook, body) < 0)
		return -ENOMEM;
	if (webhook->unreadable == webhook->batch.count) {
		batch_finish(webhook);
		return 0;
	}
	token_read(webhook, &ignored);

	const struct net_request request = {
		.method = "POST",
		.token = *webhook->token ? webhook->token : NULL,
		.content_type = "application/json",
		.body = (const char *)evbuffer_pullup(body, -1),
		.len = evbuffer_get_length(body),
		.timeout_s = TIMEOUT_S,
		.done = on_reply,
		.context = webhook,
	};

	webhook->call = net_http_start(webhook->net, &request);
	return webhook->call ? 0 : -ENOMEM;
}

static void on_timer(int fd __attribute__((unused)), short what __attribute__((unused)),
		     void *context)
{
	struct webhook *webhook = context;
	int r = spool_peek(webhook->spool, webhook->batch_max, &webhook->batch);

	if (r == 0 && webhook->batch.count)
		r = batch_post(webhook);
	if (r < 0) {
		sink_fail(webhook->sink, r, "cannot read the spool: %m");
		webhook_pause(webhook, 0);
	}
}

int webhook_new(struct event_base *base, const struct output_options *options, struct sink *sink,
		struct webhook **ret, struct error *error)
{
	const struct net_tls tls = { .ca_file = options->webhook_ca };
	struct webhook *webhook = malloc(sizeof(*webhook));
	struct net_url url;
	int r;

	if (!webhook)
		return error_set(error, -ENOMEM, "cannot set up the webhook: %m");
	*sink = (struct sink){ "webhook", .capacity = options->spool_size ?: SPOOL_SIZE_DEFAULT };
	*webhook = (struct webhook){ options, sink, .timer = evtimer_new(base, on_timer, webhook),
				     .batch_max = SPOOL_BATCH_MAX };
	r = webhook_parse_url(options->webhook, &url, error) ?: token_read(webhook, error);
	if (r == 0)
		r = net_new(base, &url, &tls, &webhook->net, error);
	if (r == 0 && !webhook->timer)
		r = error_set(error, -ENOMEM, "cannot set up the webhook: %m");
	if (r < 0) {
		webhook_free(webhook);
		return r;
	}
	*ret = webhook;
	return 0;
}

int webhook_open(struct webhook *webhook, struct error *error)
{
	int r = spool_open(output_options_spool(webhook->options), webhook->sink, &webhook->spool,
			   error);

	if (r == 0)
		sink_timer_set(webhook->timer, 0);
	return r;
}

void webhook_write(struct webhook *webhook, const char *line, size_t len)
{
	int r = webhook->spool ? spool_append(webhook->spool, line, len) : -EBADF;

	if (r < 0)
		sink_drop(webhook->sink, r == -ENOBUFS ? DROP_OVERFLOW : DROP_ERROR, 1);
	if (r < 0 && r != -ENOBUFS)
		sink_fail(webhook->sink, r, "cannot write to the spool: %m");
	if (webhook->spool && !webhook->call && !evtimer_pending(webhook->timer, NULL))
		sink_timer_set(webhook->timer, GATHER_MS);
}

void webhook_warnings(const struct webhook *webhook, json_t *warnings)
{
	if (webhook->spool && spool_has_foreign(webhook->spool))
		notes_add(warnings,
			  "%s holds events of another release, which this one cannot send",
			  output_options_spool(webhook->options));
}

void webhook_free(struct webhook *webhook)
{
	if (!webhook)
		return;
	net_http_cancel(webhook->call);
	net_free(webhook->net);
	spool_free(webhook->spool);
	if (webhook->timer)
		event_free(webhook->timer);
	free(webhook);
}
