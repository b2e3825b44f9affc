/* Where a comment, a string or a name ends. The odd cases follow what ptxas 13.0 assembles. */
#include "code_support.h"

#define HEADER ".version 8.0\n.target sm_90a, debug\n.address_size 64\n"

static void expect(const char *text, const char *kernels)
{
	cleanup_json json_t *image = image_of(text, strlen(text));

	expect_list(image, "architectures", "compute_90a");
	expect_list(image, "kernels", kernels);
}

static void refuse(const char *text, int code, const char *cause)
{
	expect_refused(text, strlen(text), code, cause);
}

static void lists_defined_entries_once(void **state)
{
	(void)state;
	expect(HEADER, "");
	expect(HEADER ".extern .entry a();\n.func f(){ret;}", "");
	expect(HEADER ".entry a();.visible.entry a(){{ret;}}.entry a(){}.entry %b{ret;}", "a %b");
	expect(HEADER ".entry a() .pragma \"nounroll\"; .maxntid 1 {ret;}", "a");
	expect(HEADER ".global .u32 t[2] = {1, 2};\n.entry\n\t$a(){ret;}\n.file 1 \"a.cu\"", "$a");
}

static void comments_and_strings_neither_add_nor_hide(void **state)
{
	(void)state;
	expect("// .target sm_50\n" HEADER "// x\r.entry a(){}\n.entry b(){}", "b");
	expect(HEADER "/*/ .entry a(){} /* */ .entry/* c */b(){ // }\n}", "b");
	expect(HEADER "// x\\\n.entry a(){}", "a");
	expect(HEADER ".file 1 \"/*\"\n.entry a(){}\n// */", "a");
	expect(HEADER ".file 1 \"a\\\"\n.entry a(){}\n//\"", "a");
	expect(HEADER ".file 1 \"a\n.entry a(){} \"\n.entry b(){}", "b");
	expect(HEADER "#line 1 \"x\n\"\n.entry b(){}//\"", "b");
	expect(HEADER ".entry \x1a a(){}", "a");
}

static void reads_text_as_editors_save_it(void **state)
{
	(void)state;
	char text[4096];

	expect("\xef\xbb\xbf// é\r\n.version 8.0\r\n.target sm_90a\r\n.entry a\r\n(\r\n)\r\n{\r\n}\r\n",
	       "a");
	expect("# 1 \"a.ptx\" 3\n" HEADER ".entry a(){}", "a");
	for (int padding = 240; padding < 270; padding++) {
		snprintf(text, sizeof(text), "%*s/* */" HEADER ".entry a(){}", padding, "");
		expect(text, "a");
	}
}

static void refuses_other_text(void **state)
{
	(void)state;
	refuse("// .version 8.0\nint main() {}", -ENOEXEC, "not a fatbin");
	refuse("\xff\xfe/", -ENOEXEC, "UTF-16");
	refuse(".version 8.0\n", -ENODATA, "no .target");
	refuse(".version 8.0\n.target x\n", -EBADMSG, "no architecture");
	refuse(HEADER ".entry a(", -ENODATA, "statement");
	refuse(HEADER "/* ", -ENODATA, "comment");
	refuse(HEADER "}", -EBADMSG, "brace");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lists_defined_entries_once),
		cmocka_unit_test(comments_and_strings_neither_add_nor_hide),
		cmocka_unit_test(reads_text_as_editors_save_it),
		cmocka_unit_test(refuses_other_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
