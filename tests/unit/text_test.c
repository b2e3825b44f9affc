#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "text_check.h"

static void expect(const char *bytes, const char *expected)
{
	cleanup_free char *text = text_escape(bytes, strlen(bytes));

	assert_string_equal(text, expected);
}

static void keeps_ordinary_text(void **state)
{
	(void)state;
	expect("", "");
	expect("/srv/my model's \"v2\"", "/srv/my model's \"v2\"");
	expect("modèle 模型 🤗", "modèle 模型 🤗");
}

static void escapes_what_a_terminal_acts_on(void **state)
{
	(void)state;
	expect("\033[2J\r\n\t\177", "\\x1b[2J\\x0d\\x0a\\x09\\x7f");
	expect("\xc2\x9b", "\\xc2\\x9b");
	expect("\xe2\x80\xa8", "\\xe2\\x80\\xa8");
	expect("\xe2\x80\xae.\xe2\x80\xac", "\\xe2\\x80\\xae.\\xe2\\x80\\xac");
}

static void escapes_invalid_utf8(void **state)
{
	(void)state;
	expect("\xff\x80", "\\xff\\x80");
	expect("\xc0\xaf", "\\xc0\\xaf");                   /* overlong */
	expect("\xed\xa0\x80", "\\xed\\xa0\\x80");          /* a surrogate */
	expect("\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"); /* past U+10FFFF */
	expect("\xe6\xa8", "\\xe6\\xa8");                   /* cut short */
}

static void only_escaping_doubles_backslashes(void **state)
{
	(void)state;
	cleanup_free char *text = text_neutralise("\\x1b\033\0", 6);

	assert_string_equal(text, "\\x1b\\x1b\\x00");
	expect("\\x1b", "\\\\x1b");
}

static size_t unescape(const char *text, char *out)
{
	size_t len = 0;

	while (*text) {
		if (text[0] == '\\' && text[1] == 'x') {
			out[len++] = (char)strtoul((char[]){ text[2], text[3], 0 }, NULL, 16);
			text += 4;
		} else {
			out[len++] = *text;
			text += *text == '\\' ? 2 : 1;
		}
	}
	return len;
}

static void any_bytes_become_clean_and_come_back(void **state)
{
	(void)state;
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		char bytes[32], back[sizeof(bytes)];
		size_t len = random_below(&seed, sizeof(bytes) + 1);

		random_bytes(&seed, bytes, len);
		cleanup_free char *text = text_escape(bytes, len);
		cleanup_free char *again = text_neutralise(text, strlen(text));

		assert_true(text_is_clean(text, strlen(text)));
		assert_string_equal(again, text);
		assert_int_equal(unescape(text, back), len);
		assert_memory_equal(back, bytes, len);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keeps_ordinary_text),
		cmocka_unit_test(escapes_what_a_terminal_acts_on),
		cmocka_unit_test(escapes_invalid_utf8),
		cmocka_unit_test(only_escaping_doubles_backslashes),
		cmocka_unit_test(any_bytes_become_clean_and_come_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
