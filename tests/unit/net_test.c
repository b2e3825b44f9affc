#include "kube_mock.h"
#include "net/http.h"

static struct net *net;
static struct outcome {
	bool done;
	int status, retry_after_s;
	const char *text; /* the body or the problem */
} outcome;

static void on_done(void *context UNUSED, const struct net_reply *reply)
{
	assert_false(outcome.done);
	outcome = (struct outcome){ true, reply->status, reply->retry_after_s,
				    text_of("%s", reply->problem ?: reply->body) };
}

static void client_new(const char *origin, struct net_tls tls)
{
	struct net_url url;
	struct error error;

	net_free(net);
	tls.ca_file = text_of("%s/ca.crt", folder);
	assert_int_equal(net_url_parse(text_of("%s:%d/hook?a=1", origin, mock.port), &url, &error),
			 0);
	assert_int_equal(net_new(loop, &url, &tls, &net, &error), 0);
}

static int fetch(struct net_request request)
{
	outcome.done = false;
	request.done = on_done;
	assert_non_null(net_http_start(net, &request));
	assert_false(outcome.done);
	RUN_UNTIL(outcome.done);
	return outcome.status;
}

static int get(void)
{
	return fetch((struct net_request){});
}

static void on_connected(void *context UNUSED, struct bufferevent *stream, const char *problem)
{
	outcome = (struct outcome){ true, stream ? 0 : -1, 0, text_of("%s", problem ?: "") };
	if (stream)
		bufferevent_free(stream);
}

static int dial(double timeout_s)
{
	outcome.done = false;
	assert_non_null(net_connect(net, timeout_s, on_connected, NULL));
	RUN_UNTIL(outcome.done);
	return outcome.status;
}

static int setup(void **state)
{
	mock_setup(state);
	client_new("https://127.0.0.1", (struct net_tls){});
	return 0;
}

static int teardown(void **state)
{
	net_free(TAKE_PTR(net));
	return mock_teardown(state);
}

static void parses_urls(void **state UNUSED)
{
	static const char *const bad[] = { "",
					   "host:1",
					   "ftp://h",
					   "https://",
					   "https://h:0",
					   "https://h:65536",
					   "https://u:p@h",
					   "https://h/a b",
					   "https://[::1" };
	struct net_url url;
	struct error error;

	assert_int_equal(net_url_parse("HTTPS://[::1]:6443/a?b#c", &url, &error), 0);
	assert_string_equal(
		text_of("%d %s %d %s %s", url.tls, url.host, url.port, url.authority, url.path),
		"1 ::1 6443 [::1]:6443 /a?b");
	assert_true(net_url_is_loopback(&url));
	assert_int_equal(net_url_parse("tls://127.0.0.1.example", &url, &error), 0);
	assert_true(url.tls && !url.http && url.port == 6514 && !net_url_is_loopback(&url));
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_int_equal(net_url_parse(bad[i], &url, &error), -EINVAL);
}

static void sends_a_request(void **state UNUSED)
{
	SCRIPT({ 429, "later", .chunk = 2, .header = "Retry-After: 7\r\n" },
	       { .body = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok" },
	       { .body = "HTTP/1.0 200 OK\r\nConnection: close\r\n\r\nuntil it closes" },
	       { .body = "HTTP/1.1 204 No Content\r\n\r\n" });

	assert_int_equal(
		fetch((struct net_request){ "PATCH", .token = "t", .body = "{}", .len = 2 }), 429);
	assert_string_equal(outcome.text, "later");
	assert_int_equal(outcome.retry_after_s, 7);
	assert_request(0, "PATCH /hook?a=1 HTTP/1.1\r\nHost: 127.0.0.1:");
	assert_request(0, "Authorization: Bearer t\r\nContent-Length: 2\r\n\r\n{}");
	client_new("https://localhost", (struct net_tls){});
	assert_int_equal(get(), 200);
	assert_string_equal(outcome.text, "ok");
	assert_int_equal(get(), 200);
	assert_string_equal(outcome.text, "until it closes");
	SSL_CTX_free(TAKE_PTR(mock.tls));
	client_new("http://127.0.0.1", (struct net_tls){});
	assert_int_equal(get(), 204);
}

static void expect_untrusted(const char *cause)
{
	assert_int_equal(fetch((struct net_request){ .token = "secret" }), -EKEYREJECTED);
	assert_contains(outcome.text, cause);
	assert_int_equal(dial(30), -1);
	assert_contains(outcome.text, cause);
	assert_int_equal(mock.request_count, 0);
}

static void verifies_the_server(void **state UNUSED)
{
	CLEANUP(identity_free) struct identity stranger = identity_new(NULL, NULL, 3600);

	mock_present(&stranger, NAMES, 3600);
	expect_untrusted("is not trusted");
	mock_present(&mock.authority, NAMES, -60);
	expect_untrusted("expired");
	mock_present(&mock.authority, "IP:127.0.0.2,DNS:kubernetes.test", 3600);
	expect_untrusted("IP address mismatch");
	client_new("https://localhost", (struct net_tls){});
	expect_untrusted("hostname mismatch");
	client_new("https://127.0.0.1", (struct net_tls){ .server_name = "kubernetes.test" });
	assert_int_equal(dial(30), 0);
}

static void reports_broken_replies(void **state UNUSED)
{
	SCRIPT({ 200, "half", CUT, 0, NULL },
	       { .body = "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf" },
	       { .body = "SSH-2.0\r\n" }, { 200, text_of("%2000s", ""), .chunk = 100 },
	       { .body = text_of(
			 "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nfffffff\r\n%200000s",
			 ""),
		 HOLD });

	assert_int_equal(get(), -ECONNRESET);
	assert_int_equal(get(), -ECONNRESET);
	assert_int_equal(get(), -EBADMSG);
	assert_int_equal(fetch((struct net_request){ .reply_max = 1000 }), -EMSGSIZE);
	assert_int_equal(fetch((struct net_request){ .reply_max = 1000 }), -EMSGSIZE);
	assert_int_equal(fetch((struct net_request){ .timeout_s = 0.1 }), -ETIMEDOUT);
	assert_int_equal(fetch((struct net_request){ .silence_s = 0.1 }), -ETIMEDOUT);
	evconnlistener_disable(mock.listener);
	assert_int_equal(dial(0.1), -1);
	assert_contains(outcome.text, "timed out");
	mock_stop();
	assert_int_equal(get(), -ECONNREFUSED);
	assert_int_equal(dial(30), -1);
	assert_contains(outcome.text, "cannot connect to 127.0.0.1:");
}

static void keeps_text_out_of_the_framing(void **state UNUSED)
{
	assert_int_equal(fetch((struct net_request){ .path = "/a HTTP/1.1\r\nX: y" }), -EINVAL);
	assert_int_equal(fetch((struct net_request){ .token = "t\r\n X" }), -EINVAL);
	assert_int_equal(fetch((struct net_request){ .method = "TRACE" }), -EINVAL);
	assert_int_equal(mock.stream_count, 0);
}

static void can_be_cancelled_at_any_step(void **state UNUSED)
{
	outcome.done = false;
	for (int turns = 0; turns < 12; turns++) {
		struct net_call *call =
			net_http_start(net, &(struct net_request){ .done = on_done });

		for (int i = 0; i < turns; i++)
			event_base_loop(loop, EVLOOP_ONCE | EVLOOP_NONBLOCK);
		net_http_cancel(call);
		net_connect_cancel(net_connect(net, 30, on_connected, NULL));
	}
	assert_false(outcome.done);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(parses_urls),
		TEST(sends_a_request),
		TEST(verifies_the_server),
		TEST(reports_broken_replies),
		TEST(keeps_text_out_of_the_framing),
		TEST(can_be_cancelled_at_any_step),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
