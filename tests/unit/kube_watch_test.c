#include "kube/client.h"
#include "kube/decode.h"
#include "kube_mock.h"

#define POD(uid, version) "{\"metadata\":{\"uid\":\"" uid "\",\"resourceVersion\":\"" version "\"}}"
#define PAGE(version, next, pods)                                                 \
	"{\"metadata\":{\"resourceVersion\":\"" version "\",\"continue\":\"" next \
	"\"},\"items\":[" pods "]}"
#define EVENT(type, object) "{\"type\":\"" type "\",\"object\":" object "}\n"
#define GONE "{\"kind\":\"Status\",\"code\":410,\"message\":\"too old\"}"
#define OK(text) { .status = 200, .body = (text) }
#define OPEN(text) { .status = 200, .body = (text), .ending = HOLD }

static struct kube *kube;
static char story[16384]; /* +UID, -UID, [UIDS] and statuses, as they were reported */

static void tell(const char *before, const char *text)
{
	snprintf(story + strlen(story), sizeof(story) - strlen(story), "%s%s", before, text);
}

static void on_pod(void *context UNUSED, const json_t *pod, bool deleted)
{
	tell(deleted ? "-" : "+", json_text_at(json_object_get(pod, "metadata"), "uid"));
}

static void on_listed(void *context UNUSED, const json_t *uids)
{
	const json_t *value;
	const char *uid;

	tell("[", "");
	json_object_foreach((json_t *)uids, uid, value)
		tell("", uid);
	tell("]", "");
}

static void on_reply(void *context UNUSED, int status, const json_t *reply)
{
	tell(text_of("(%d)", status), json_text_at(reply, "kind"));
}

static void client_new(const char *kubeconfig)
{
	const struct kube_options options = { kubeconfig, folder, "node 1" };
	struct error error;

	kube_free(TAKE_PTR(kube));
	if (kube_new(loop, &options, &kube, &error) < 0)
		fail_msg("%s", error.text);
	kube->timing.backoff_min_s = 0.01;
	kube->timing.backoff_max_s = 0.08;
}

static void watch_start(void)
{
	kube_watch_pods(kube, (struct kube_watcher){ on_pod, on_listed, NULL });
}

/* Runs until the script's last step, an open watch, is being served. */
static void expect_story(const char *expected)
{
	watch_start();
	RUN_UNTIL(mock.request_count >= mock.step_count && strlen(story) >= strlen(expected) &&
		  !kube_problem(kube));
	assert_string_equal(story, expected);
	assert_int_equal(mock.request_count, mock.step_count);
}

static int setup(void **state)
{
	mock_setup(state);
	*story = '\0';
	file_put("token", "first\n");
	setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1", true);
	setenv("KUBERNETES_SERVICE_PORT", text_of("%d", mock.port), true);
	client_new(NULL);
	return 0;
}

static int teardown(void **state)
{
	kube_free(TAKE_PTR(kube));
	return mock_teardown(state);
}

static void lists_in_pages_then_watches(void **state UNUSED)
{
	SCRIPT(OK(PAGE("5", "a+b=", POD("a", "1"))), OK(PAGE("5", "more", "")),
	       OK(PAGE("5", "", POD("b", "2"))),
	       OK(EVENT("ADDED", POD("c", "6")) EVENT("BOOKMARK", POD("", "9"))),
	       OPEN(EVENT("MODIFIED", POD("c", "10")) EVENT("DELETED", POD("a", "11"))));

	expect_story("+a+b[ab]+c+c-a");
	assert_request(0, "GET /api/v1/pods?fieldSelector=spec.nodeName%3Dnode%201&limit=100 ");
	assert_request(0, "Authorization: Bearer first\r\n");
	assert_request(1, "&continue=a%2Bb%3D ");
	assert_request(3, "watch=true&allowWatchBookmarks=true");
	assert_request(3, "&resourceVersion=5 ");
	assert_request(4, "&resourceVersion=9 ");
}

static void lists_again_when_gone(void **state UNUSED)
{
	SCRIPT(OK(PAGE("1", "next", POD("a", "1"))), { .status = 410, GONE },
	       OK(PAGE("2", "", POD("b", "2"))), { .status = 410, GONE },
	       OK(PAGE("3", "", POD("c", "3"))), OPEN(EVENT("ERROR", GONE)), OK(PAGE("4", "", "")),
	       { .status = 504, "{\"message\":\"Too large resource version\"}" },
	       OK("{\"metadata\":{\"resourceVersion\":\"2\"},\"items\":null}"), OPEN(""));

	expect_story("+a+b[b]+c[c][][]");
	for (size_t i = 2; i <= 8; i += 2)
		assert_request(i, "limit=100 ");
	assert_request(9, "&resourceVersion=2 ");
}

static void never_takes_junk_for_an_empty_list(void **state UNUSED)
{
	SCRIPT(OK("<html>"), OK("{}"), OK(""), { 200, PAGE("1", "", ""), .ending = CUT },
	       OK(PAGE("1", "loop", "")), OK(PAGE("1", "loop", "")),
	       OK(PAGE("1", "", POD("a", "1"))), OPEN("junk\n"), OK(PAGE("2", "", POD("a", "1"))),
	       OPEN(""));

	expect_story("+a[a]+a[a]");
}

static void waits_as_told(void **state UNUSED)
{
	SCRIPT({ 429, "{}", .header = "Retry-After: 1\r\n" }, OK(PAGE("1", "", "")),
	       OK(EVENT("ERROR", "{\"code\":429,\"details\":{\"retryAfterSeconds\":1}}")),
	       OPEN(""));

	expect_story("[]");
	assert_true(mock.times[1] - mock.times[0] > NS_PER_S * 9 / 10);
	assert_true(mock.times[3] - mock.times[2] > NS_PER_S * 9 / 10);
	assert_request(3, "&resourceVersion=1 ");
}

static void resumes_after_a_cut_a_silence_and_a_restart(void **state UNUSED)
{
	SCRIPT(OK(PAGE("1", "", "")),
	       { 200, EVENT("ADDED", POD("a", "2")) "{\"type\":\"ADD", .ending = CUT },
	       OPEN(EVENT("ADDED", POD("b", "3"))), OPEN(EVENT("ADDED", POD("c", "4"))),
	       OPEN(EVENT("DELETED", POD("a", "5"))));

	kube->timing.silence_s = 2;
	expect_story("[]+a+b+c-a");
	assert_request(2, "&resourceVersion=2 ");
	assert_request(3, "&resourceVersion=3 ");
	mock_stop();
	RUN_UNTIL(strstr(kube_problem(kube) ?: "", "cannot connect"));
	mock_resume();
	RUN_UNTIL(mock.request_count == 6);
	assert_request(5, "&resourceVersion=5 ");
}

static void follows_a_rotated_token(void **state UNUSED)
{
	SCRIPT({ .status = 401, "{\"message\":\"no\\u001b[2J\"}" }, { .status = 401, "" },
	       OK(PAGE("1", "", "")), OPEN(""));

	watch_start();
	RUN_UNTIL(mock.request_count == 1);
	file_put("token", "");
	RUN_UNTIL(mock.request_count == 2);
	assert_string_equal(kube_problem(kube), "cannot list pods: HTTP 401: no\\x1b[2J");
	file_put("token", "second\r\n");
	/* As after a change of mount namespace, the path no longer leads there. */
	rename(folder, text_of("%s.moved", folder));
	RUN_UNTIL(mock.request_count == 4);
	rename(text_of("%s.moved", folder), folder);
	assert_request(1, "Bearer first\r\n");
	assert_request(3, "Bearer second\r\n");
}

static void bounds_pages_and_lines(void **state UNUSED)
{
	const char *huge = text_of("%*s", KUBE_REPLY_MAX + 1, "");

	SCRIPT({ 200, huge, .chunk = 1 << 20 }, OK(PAGE("1", "", POD("a", "1"))),
	       { 200, huge, .ending = HOLD, .chunk = 1 << 20 }, OK(PAGE("2", "", POD("b", "2"))),
	       OPEN(""));

	expect_story("+a[a]+b[b]");
	assert_request(1, "limit=25 ");
}

static void joins_lines_split_anywhere(void **state UNUSED)
{
	struct step steps[12] = { OK(PAGE("0", "", "")) };
	const char *expected = "[]";
	uint64_t seed = 1;

	for (size_t i = 1; i < ARRAY_SIZE(steps); i++) {
		steps[i] =
			(struct step){ 200, "", .ending = i + 1 < ARRAY_SIZE(steps) ? i % 2 : HOLD,
				       .chunk = i == 1 ? 1 : 1 + random_below(&seed, 400) };
		for (int left = 10; left > 0; left--) {
			uint32_t uid = random_below(&seed, 1000);

			steps[i].body =
				text_of("%s%*s" EVENT("ADDED", POD("%u", "1")), steps[i].body,
					(int)random_below(&seed, 300), "", uid);
			expected = text_of("%s+%u", expected, uid);
		}
	}
	mock.steps = steps;
	mock.step_count = ARRAY_SIZE(steps);
	expect_story(expected);
}

static void decodes_what_a_tenant_can_store(void **state UNUSED)
{
	char *deep = text_of("[%10000s,1]", "");
	const char *odd = "{\"k\\u0000\":\"\\ud800 \\\\u0000 \\ud83e\\udd17\\udd17 \\\"[\"}";

	memset(deep + 1, '[', 5000);
	memset(deep + 5001, ']', 5000);

	cleanup_json json_t *list = kube_decode(deep, strlen(deep));
	cleanup_json json_t *object = kube_decode(odd, strlen(odd));

	assert_int_equal(json_integer_value(json_array_get(list, 1)), 1);
	assert_string_equal(json_text_at(object, "k\ufffd"), "\ufffd \\u0000 \U0001f917\ufffd \"[");
}

static void answers_each_request_once(void **state UNUSED)
{
	SCRIPT({ .status = 201, "{\"kind\":\"Event\"}" });

	kube_request(kube, "POST", "/api/v1/events", NULL, json_pack("{si}", "a", 1), on_reply,
		     NULL);
	assert_string_equal(story, "");
	RUN_UNTIL(*story);
	assert_string_equal(story, "(201)Event");
	assert_request(0, "Content-Type: application/json\r\nContent-Length: 7\r\n\r\n{\"a\":1}");

	*story = '\0';
	for (int i = 0; i < 10; i++)
		kube_request(kube, "GET", "/", NULL, NULL, on_reply, NULL);
	RUN_UNTIL(mock.request_count == 9);
	kube_free(TAKE_PTR(kube));
	assert_int_equal(strlen(story), 10 * strlen(text_of("(%d)", -ECANCELED)));
}

static void uses_a_kubeconfig_with_a_client_certificate(void **state UNUSED)
{
	CLEANUP(identity_free) struct identity client = identity_new(&mock.authority, NAMES, 3600);
	const char *start = text_of(
		"contexts: [{name: x, context: {cluster: c, user: u}}]\n"
		"clusters: [{name: c, cluster: {server: 'https://127.0.0.1:%d/k8s/', certificate-authority: ../ca.crt, tls-server-name: other.test}}]\n",
		mock.port);

	SCRIPT(OK("{}"));
	identity_save(&client, "client");
	mock_present(&mock.authority, "DNS:other.test", 3600);
	X509_STORE_add_cert(SSL_CTX_get_cert_store(mock.tls), mock.authority.certificate);
	SSL_CTX_set_verify(mock.tls, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);

	client_new(file_put("my config/a", text_of("%susers: [{name: u}]", start)));
	kube_request(kube, "GET", "/version", NULL, NULL, on_reply, NULL);
	RUN_UNTIL(*story);
	assert_contains(story, "(-");

	*story = '\0';
	client_new(file_put(
		"my config/b",
		text_of("%susers: [{name: u, user: {client-certificate: ../client.crt, client-key: %s/client.key, token: old, tokenFile: ../token}}]",
			start, folder)));
	kube_request(kube, "GET", "/version", NULL, NULL, on_reply, NULL);
	RUN_UNTIL(*story);
	assert_string_equal(story, "(200)");
	assert_request(0, "GET /k8s/version ");
	assert_request(0, "Bearer first\r\n");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(lists_in_pages_then_watches),
		TEST(lists_again_when_gone),
		TEST(never_takes_junk_for_an_empty_list),
		TEST(waits_as_told),
		TEST(resumes_after_a_cut_a_silence_and_a_restart),
		TEST(follows_a_rotated_token),
		TEST(bounds_pages_and_lines),
		TEST(joins_lines_split_anywhere),
		TEST(decodes_what_a_tenant_can_store),
		TEST(answers_each_request_once),
		TEST(uses_a_kubeconfig_with_a_client_certificate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
