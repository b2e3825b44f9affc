#include "kube/config.h"
#include "kube/kube.h"
#include "kube_support.h"

#define LOCAL "server: 'https://127.0.0.1:1'"

static const char *config_text(const char *cluster, const char *user)
{
	return text_of("current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n"
		       "clusters: [{name: c, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]\n",
		       cluster, user);
}

/* The error, or what was understood. */
static const char *parse(const char *text)
{
	CLEANUP(kube_config_free) struct kube_config config = {};
	struct error error;

	if (kube_config_parse(text, strlen(text), &config, &error) < 0)
		return text_of("%s", error.text);
	return text_of("%s %d '%s' %s %s", config.url.host, config.url.port, config.url.path,
		       config.ca.data ?: "-", config.token.data ?: "-");
}

static void reads_files_as_people_save_them(void **state UNUSED)
{
	assert_string_equal(
		parse("\xef\xbb\xbf---\r\napiVersion: v1\r\nclusters:\r\n"
		      "- name: other\r\n  cluster: {server: 'https://a', insecure-skip-tls-verify: true}\r\n"
		      "- cluster:\r\n    server: https://[fd00::1]:6443/k8s/c-1/\r\n"
		      "    insecure-skip-tls-verify: false\r\n    certificate-authority: ''\r\n"
		      "    certificate-authority-data: |\r\n      aGVs\r\n      bG8=\r\n  name: &c prod\r\n"
		      "contexts:\r\n- {name: a, context: {cluster: other}}\r\n"
		      "- {name: b, context: {cluster: *c, user: me}}\r\ncurrent-context: \"b\"\r\n"
		      "users:\r\n- name: me\r\n  user:\r\n    exec: null\r\n    token: 123 # mine\r\n"),
		"fd00::1 6443 '/k8s/c-1' hello 123");
	assert_string_equal(
		parse("{\n\t\"current-context\": \"\",\n\t\"users\": null,\n"
		      "\t\"contexts\": [{\"name\":\"x\",\"context\":{\"cluster\":\"c\",\"user\":\"\"}}],\n"
		      "\t\"clusters\": [{\"name\":\"c\",\"cluster\":{\"server\":\"https:\\/\\/api\"}}]\n}"),
		"api 443 '' - -");
	assert_string_equal(parse(config_text("server: 'api:6443'", "")), "api 6443 '' - -");
	assert_string_equal(parse(config_text("server: 'http://localhost:8001'", "")),
			    "localhost 8001 '' - -");
}

static void refuses_by_name(void **state UNUSED)
{
	static const char *const cases[][3] = {
		{ LOCAL ", insecure-skip-tls-verify: true", "", "insecure-skip-tls-verify is not" },
		{ LOCAL ", proxy-url: 'http://p'", "", "proxy-url is not" },
		{ LOCAL, "exec: {command: aws}", "exec is not" },
		{ LOCAL, "auth-provider: {name: oidc}", "auth-provider is not" },
		{ LOCAL, "username: a, password: b", "username is not" },
		{ LOCAL, "as: admin", "as is not" },
		{ LOCAL, "client-key-data: 'no!'", "client-key-data is not base64" },
		{ "server: 'http://192.0.2.1'", "", "only to loopback" },
		{ "server: 'tls://api'", "", "must be an https URL" },
		{ "", "", "has no server" },
	};
	char *deep = text_of("%100000s", "");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_contains(parse(config_text(cases[i][0], cases[i][1])), cases[i][2]);
	assert_contains(parse(""), "not a kubeconfig");
	assert_contains(parse("a: b\n c: d"), "line 2");
	assert_contains(parse("current-context: gone"), "no context named gone");
	assert_contains(parse("contexts: [{name: a}, {name: b}]"), "current-context");
	assert_contains(parse(memset(deep, '[', strlen(deep))), "nested");
}

static const char *failure_of(const char *kubeconfig)
{
	struct error error;
	struct kube *kube;

	assert_true(kube_new(loop, &(struct kube_options){ kubeconfig, folder, "n" }, &kube,
			     &error) < 0);
	return text_of("%s", error.text);
}

static void names_the_file_at_fault(void **state UNUSED)
{
	assert_contains(failure_of(folder), "Is a directory");
	assert_contains(
		failure_of(file_put("a", config_text(LOCAL ", certificate-authority: ca", ""))),
		"/ca: No such file");
	assert_contains(
		failure_of(file_put("a", config_text(LOCAL ", certificate-authority: a", ""))),
		"no PEM certificate");
	assert_contains(failure_of(file_put("a", config_text(LOCAL, "tokenFile: t"))),
			"/t: No such file");
	assert_contains(failure_of(file_put("a", config_text(LOCAL, "tokenFile: a"))),
			"not hold a token");
	unsetenv("KUBERNETES_SERVICE_HOST");
	assert_contains(failure_of(NULL), "KUBERNETES_SERVICE_HOST");
}

static void finds_an_ipv6_service(void **state UNUSED)
{
	CLEANUP(kube_config_free) struct kube_config config = {};
	struct error error;

	file_put("ca.crt", "pem");
	setenv("KUBERNETES_SERVICE_HOST", "fd00::1", true);
	setenv("KUBERNETES_SERVICE_PORT", "443", true);
	assert_int_equal(kube_config_in_cluster(folder, &config, &error), 0);
	assert_string_equal(config.url.authority, "[fd00::1]:443");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, folder_setup, folder_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(reads_files_as_people_save_them),
		TEST(refuses_by_name),
		TEST(names_the_file_at_fault),
		TEST(finds_an_ipv6_service),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
