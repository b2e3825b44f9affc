#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "event/mask.h"
#include "text_check.h"

/* In these command lines, '|' separates arguments and '%' stands for a secret. */
#define SECRET "Fake0Fake0Fake0Fake0"

static const char *const secret_lines[] = {
	"serve|--api-key|%|--port|8000",
	"serve|--API_KEY=%|x",
	"serve|--apiKey|%",
	"serve|-token|%",
	"serve|--hf-token|%|--db.password=%|--client-secret|%|--auth|%",
	"serve|--access-key|%|--private-key=%|--credential|%|--passwd|%",
	"env|HF_TOKEN=%|PGPASSWORD=%|AWS_SECRET_ACCESS_KEY=%|GROQ_KEY=%|MYSQL_PWD=%|run",
	"env|HF_TOKEN_PROD=%|SECRET_KEY_BASE=%|API_KEY_2=%|run",
	"docker|run|--env=HF_TOKEN=%|image",
	"java|-Ddb.password=%|App",
	"git|clone|https://user:%@example.test/repo",
	"git|clone|https://%@example.test/repo",
	"app|redis://:%@example.test:6379/0",
	"wget|https://example.test/m?sv=1&sig=%&se=2",
	"wget|https://example.test/m?X-Amz-Credential=%&X-Amz-Signature=%",
	"wget|https://example.test/m?token=%&page=2",
	"curl|-H|Authorization: %|example.test",
	"curl|-Hx-api-key:%|example.test",
	"curl|--header=PRIVATE-TOKEN: %|example.test",
	"client|--header-value|Bearer %",
	"client|--header-value|Basic %",
	"/usr/bin/curl|-u|user:%|example.test",
	"curl|-sSu|user:%|--proxy-user=user:%|-uuser:%|--user|user:%",
	"docker|login|-u|user|-p|%",
	"curl|-d|{\"user\": \"a\", \"password\": \"%\", \"n\": 1}",
	"curl|-d|{\"auth\":{\"token\":\"%\"},\"api_keys\":[%]}",
	"python|-c|d = {'secret' : '%'}; api_key = \"%\"",
	"python|-c|run([\"serve\", \"--token\", \"%\", \"x\"])",
	"sh|-c|TOKEN=% python train.py --password %; echo done",
	"bash|-lc|export TOKEN=%&&serve --api-key=% --port 1",
	"sh|-c|curl -H 'Authorization: %' -u user:% \"https://example.test/?sig=%\" -o x",
	"sh|-c|curl -H X-Api-Key:% -d \"{\\\"password\\\": \\\"%\\\"}\" example.test",
	"sh|-c|docker run -e \"PASSWORD=%\" image",
	"sh|-c|serve --token \\\n  % --port 1",
	"worker --token % --rank 0",
};

/* Each '%' of the pattern becomes the filling. Returns the length. */
static size_t expand(const char *pattern, const char *filling, char *out)
{
	char *end = out;

	for (; *pattern; pattern++) {
		if (*pattern == '%')
			end = stpcpy(end, filling);
		else
			*end++ = (char)(*pattern == '|' ? '\0' : *pattern);
	}
	return end - out;
}

static const char *masked(const char *args, size_t len, bool cut)
{
	static char out[MASK_OUTPUT_MAX + 1];

	len = mask_args(args, len, cut, out);
	for (size_t i = 0; i < len; i++)
		if (!out[i])
			out[i] = '|';
	out[len] = '\0';
	return out;
}

static const char *masked_pattern(const char *pattern, const char *secret)
{
	char args[1024];

	return masked(args, expand(pattern, secret, args), false);
}

static void expect(const char *pattern, const char *expected)
{
	assert_string_equal(masked_pattern(pattern, SECRET), expected);
}

static void hides_the_secret_and_nothing_else(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(secret_lines); i++) {
		char expected[1024];
		size_t len = expand(secret_lines[i], MASK, expected);

		for (size_t j = 0; j < len; j++)
			if (!expected[j])
				expected[j] = '|';
		expected[len] = '\0';
		expect(secret_lines[i], expected);
	}
}

static void hides_values_with_spaces_and_quotes(void **state)
{
	(void)state;
	expect("app|--password|% %|x", "app|--password|***|x");
	expect("app|--password=% '%;%|x", "app|--password=***|x");
	expect("sh|-c|app --password '% %' x", "sh|-c|app --password *** x");
	expect("sh|-c|PASSWORD=\"% \\\" %\"%\\ % app", "sh|-c|PASSWORD=*** app");
	expect("sh|-c|ssh h \"TOKEN=\\\"% %\\\" app\" x", "sh|-c|ssh h \"TOKEN=***\" x");
	expect("sh|-c|sh -c \"app --token '% %' x\" y", "sh|-c|sh -c \"app --token *** x\" y");
	expect("sh|-c|curl -u 'user:% %' x", "sh|-c|curl -u 'user:*** x");
	expect("curl|-H|Authorization: Bearer %|x", "curl|-H|Authorization: ***|x");
	expect("curl|-d|{\"password\":\"%\\\"%\"}", "curl|-d|{\"password\":\"***\"}");
	expect("app|postgres://user:%/%@%@example.test/db",
	       "app|postgres://user:***@example.test/db");
}

static void hides_well_known_tokens(void **state)
{
	(void)state;
	static const char *const prefixes[] = { "hf_",         "sk-",    "sk-proj-", "ghp_",
						"github_pat_", "glpat-", "nvapi-",   "AKIA",
						"xoxb-",       "eyJ" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		char token[64];
		size_t len = stpcpy(stpcpy(token, prefixes[i]), SECRET) - token;

		assert_string_equal(masked_pattern("app|%|--x=%|a_% b", token),
				    "app|***|--x=***|a_*** b");
		for (; len > strlen(prefixes[i]); len--)
			assert_string_equal(masked(token, len, true), MASK);
	}
	expect("app|eyJ%.%.%|x", "app|***|x");
}

static void leaves_ordinary_arguments(void **state)
{
	(void)state;
	static const char *const lines[] = {
		"",
		"vllm|--max-tokens|512|--tokenizer|x|--max-num-batched-tokens=8192",
		"train|--author|me|--token-file|/path|--key-value-heads|8|task-name",
		"train|--eos-token|</s>|--pad_token_id=0|--token-dropout|0.1|--text-key|body",
		"train|--use-auth-token|--model|x|--no-auth|run|--password-stdin|y",
		"env|PWD=/srv|TOKENIZERS_PARALLELISM=false|MAX_TOKENS=5|HF_TOKEN_PATH=/t|SSH_AUTH_SOCK=/s",
		"pip|install|hf_transfer|sk-learn-pipeline-example|disk-Usage0123456789012345",
		"docker|run|-u|1000:1000|-p|80:80|registry.test/auth:latest",
		"curl|http://example.test:8000/a@b?page=2|http://[::1]:80/@|ssh://git@example.test/r",
		"echo|xox|-0123456789",
		"echo|Basic training|the token is wrong|a||b",
		"curl|-d|{\"max_tokens\": 5, \"key\": \"name\"}",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		expect(lines[i], lines[i]);
}

static void hides_a_secret_that_is_cut_anywhere(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(secret_lines); i++) {
		char args[1024];

		/* Until its '@', a URL's user name looks like a host. */
		if (strstr(secret_lines[i], "//%@"))
			continue;
		for (size_t len = expand(secret_lines[i], SECRET, args); len > 0; len--)
			if (strstr(masked(args, len, true), "Fa"))
				fail_msg("leaked: %s", masked(args, len, true));
	}
}

static void a_planted_secret_never_appears(void **state)
{
	(void)state;
	static const char alphabet[] = "abcdefXYZ0189-_.+";
	uint64_t seed = 1;

	for (int round = 0; round < 5000; round++) {
		char args[1024], secret[32] = "Q7";
		size_t len = random_below(&seed, 40);

		for (size_t i = 2; i < 24; i++)
			secret[i] = alphabet[random_below(&seed, sizeof(alphabet) - 1)];
		stpcpy(secret + 24, "Q7");

		/* Earlier arguments, however odd, must not throw the scan off. */
		random_bytes(&seed, args, len);
		args[len++] = '\0';
		len += expand(secret_lines[random_below(&seed, ARRAY_SIZE(secret_lines))], secret,
			      args + len);
		if (strstr(masked(args, len, false), "Q7"))
			fail_msg("leaked: %s", masked(args, len, false));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hides_the_secret_and_nothing_else),
		cmocka_unit_test(hides_values_with_spaces_and_quotes),
		cmocka_unit_test(hides_well_known_tokens),
		cmocka_unit_test(leaves_ordinary_arguments),
		cmocka_unit_test(hides_a_secret_that_is_cut_anywhere),
		cmocka_unit_test(a_planted_secret_never_appears),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
