/* Sizes, and properties that hold for random policies. The seeds are fixed. */
#include <ctype.h>
#include <inttypes.h>

#include "policy/rule.h"
#include "policy/value.h"
#include "policy_support.h"

#define ROUNDS 300
#define PICK(seed, ...)     \
	(((const char *[]){ \
		__VA_ARGS__ })[below(seed, ARRAY_SIZE(((const char *[]){ __VA_ARGS__ })))])

static unsigned int below(unsigned int *seed, size_t bound)
{
	return rand_r(seed) % bound;
}

static void size_spellings(void **state)
{
	static const struct {
		const char *text;
		int result;
		uint64_t bytes;
	} cases[] = {
		{ "17179869184", 0, 16ULL << 30 },
		{ "16Gi", 0, 16ULL << 30 },
		{ "16GiB", 0, 16ULL << 30 },
		{ "16 gib", 0, 16ULL << 30 },
		{ "16G", 0, 16000000000 },
		{ "16 GB", 0, 16000000000 },
		{ "1.5Gi", 0, 3ULL << 29 },
		{ ".5Ti", 0, 1ULL << 39 },
		{ "0.1Ki", 0, 102 },
		{ "0.99999999999999999999999Pi", 0, (1ULL << 50) - 1 },
		{ "2kB", 0, 2000 },
		{ "512 B", 0, 512 },
		{ "18446744073709551615", 0, UINT64_MAX },
		{ "18446744073709551616", -ERANGE, 0 },
		{ "18446.8P", -ERANGE, 0 },
		{ "", -EINVAL, 0 },
		{ "Gi", -EINVAL, 0 },
		{ ".Gi", -EINVAL, 0 },
		{ "1.500", -EINVAL, 0 },
		{ "1,5Gi", -EINVAL, 0 },
		{ "1e9", -EINVAL, 0 },
		{ "16iB", -EINVAL, 0 },
		{ "16GiBs", -EINVAL, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint64_t bytes = 0;
		int r = value_parse_size(cases[i].text, &bytes);

		if (r != cases[i].result || bytes != cases[i].bytes)
			fail_msg("\"%s\" gave %d and %" PRIu64, cases[i].text, r, bytes);
	}
}

static void sizes_round_trip(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < 10 * ROUNDS; round++) {
		unsigned int power = below(&seed, 5), binary = below(&seed, 2);
		uint64_t thousandths = below(&seed, 16000000), unit = 1, bytes = 0;
		char text[64];

		for (unsigned int i = 0; i <= power; i++)
			unit *= binary ? 1024 : 1000;
		snprintf(text, sizeof(text), "%" PRIu64 ".%03" PRIu64 "%s%c%s%s",
			 thousandths / 1000, thousandths % 1000, PICK(&seed, "", " "),
			 "KMGTP"[power], binary ? "i" : "", PICK(&seed, "", "B"));
		assert_int_equal(value_parse_size(text, &bytes), 0);
		assert_int_equal(bytes, (uint64_t)((unsigned __int128)thousandths * unit / 1000));
	}
}

enum style {
	STYLE_BLOCK,
	STYLE_WINDOWS, /* byte order mark, CRLF, upper case */
	STYLE_JSON,
	STYLE_MERGED, /* every mapping's pairs come through "<<" */
	STYLE_COUNT,
};

/* Writes a random policy. The seed decides what it says, and the style how it is spelled. */
struct author {
	struct buffer buffer;
	unsigned int seed;
	enum style style;
	bool audit_only;
	int depth;
	bool first;
};

static void put_start(struct author *author, const char *flow)
{
	if (author->style >= STYLE_JSON)
		add(&author->buffer, "%s", flow);
	author->depth++;
	author->first = true;
}

static void put_end(struct author *author, const char *flow)
{
	if (author->style >= STYLE_JSON)
		add(&author->buffer, "%s", flow);
	author->depth--;
	author->first = false;
}

static void open_map(struct author *author)
{
	put_start(author, author->style == STYLE_MERGED ? "{<<: &m {" : "{");
}

static void close_map(struct author *author)
{
	put_end(author, author->style == STYLE_MERGED ? "}}" : "}");
}

/* Starts a mapping's pair or, with no key, a list's entry. */
static void put_key(struct author *author, const char *key)
{
	struct buffer *buffer = &author->buffer;

	if (author->style >= STYLE_JSON)
		add(buffer, "%s", author->first ? "" : ", ");
	else
		add(buffer, "%s%*s%s", author->style == STYLE_WINDOWS ? "\r\n" : "\n",
		    2 * author->depth - 2, "", key ? "" : "- ");
	if (key)
		add(buffer, author->style == STYLE_JSON ? "\"%s\":" : "%s: ", key);
	author->first = false;
}

static void put_text(struct author *author, const char *key, const char *text)
{
	put_key(author, key);
	add(&author->buffer, author->style == STYLE_JSON ? "\"%s\"" : "%s", text);
}

static void put_word(struct author *author, const char *key, const char *word)
{
	char text[32] = "";

	for (size_t i = 0; word[i]; i++)
		text[i] = (char)(author->style == STYLE_WINDOWS ? toupper(word[i]) : word[i]);
	put_text(author, key, text);
}

static void put_scope(struct author *author)
{
	unsigned int *seed = &author->seed;

	if (below(seed, 2))
		put_word(author, "mode",
			 author->audit_only ? "audit" : PICK(seed, "audit", "enforce"));
	if (below(seed, 2))
		put_word(author, "respond", PICK(seed, "deny", "kill"));
	put_key(author, "rules");
	open_map(author);
	for (enum rule rule = 0; rule < RULE_COUNT; rule++) {
		const char *word = PICK(seed, "enforce", "audit", "off", "deny", "kill");

		if ((rule >= RULE_HOOK_CODE && rule <= RULE_HOOK_MOUNT) || RULE_IS_RECORD(rule))
			continue;
		if (below(seed, 2) || (author->audit_only && strcmp(word, "enforce") == 0))
			continue;
		if (author->style == STYLE_BLOCK) {
			put_key(author, rule_name(rule));
			add(&author->buffer, "{%s: %s}", strchr("dk", *word) ? "respond" : "mode",
			    word);
		} else {
			put_word(author, rule_name(rule), word);
		}
	}
	close_map(author);
}

static void put_tenant(struct author *author, unsigned int number)
{
	unsigned int *seed = &author->seed;
	char path[16];

	snprintf(path, sizeof(path), "/t%u", number);
	open_map(author);
	put_text(author, "name", path + 1);
	put_key(author, "match");
	open_map(author);
	put_text(author, "cgroup", PICK(seed, path, "/shared", "/shared/x/"));
	close_map(author);
	put_word(author, "profile", profile_name(below(seed, PROFILE_COUNT)));
	put_scope(author);

	put_key(author, "exec");
	open_map(author);
	if (below(seed, 2))
		put_text(author, "allow", PICK(seed, "/usr/bin/", "/opt/my app"));
	close_map(author);

	put_key(author, "gpu");
	open_map(author);
	put_word(author, "memory", PICK(seed, "16Gi", "1.5 GB", "unlimited", "4096"));
	put_word(author, "groups", PICK(seed, "video", "admin"));
	put_word(author, "commands", PICK(seed, "control:0xabc", "nv01_memory_system"));
	put_key(author, "devices");
	put_start(author, "[");
	for (unsigned int i = below(seed, 3); i < 3; i++)
		put_text(author, NULL, PICK(seed, "0", "7", "64", "247"));
	put_end(author, "]");
	close_map(author);
	close_map(author);
}

static struct policy *random_policy(unsigned int seed, enum style style, bool audit_only)
{
	struct author author = { .seed = seed, .style = style, .audit_only = audit_only };
	struct policy *policy;

	add(&author.buffer, "%s", style == STYLE_WINDOWS ? "\xef\xbb\xbf" : "");
	open_map(&author);
	put_text(&author, "version", "1");
	put_scope(&author);
	put_key(&author, "tenants");
	put_start(&author, "[");
	for (unsigned int i = below(&author.seed, 3); i < 3; i++) {
		put_key(&author, NULL);
		put_tenant(&author, i);
	}
	put_end(&author, "]");
	close_map(&author);
	policy = must_parse(author.buffer.text);
	buffer_clear(&author.buffer);
	return policy;
}

static void every_style_gives_the_same_policy(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < ROUNDS / STYLE_COUNT; seed++) {
		cleanup_policy struct policy *expected = random_policy(seed, STYLE_BLOCK, false);

		for (enum style style = STYLE_WINDOWS; style < STYLE_COUNT; style++) {
			cleanup_policy struct policy *policy = random_policy(seed, style, false);

			assert_policies_equal(policy, expected);
		}
	}
}

static void audit_never_denies_or_kills(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < ROUNDS; seed++) {
		cleanup_policy struct policy *policy = random_policy(seed, STYLE_JSON, true);

		for (size_t i = 0; i < policy->tenant_count; i++)
			for (enum check check = 0; check < CHECK_COUNT; check++)
				assert_true(policy->tenants[i].actions[check] <= ACTION_AUDIT);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(size_spellings),
		cmocka_unit_test(sizes_round_trip),
		cmocka_unit_test(every_style_gives_the_same_policy),
		cmocka_unit_test(audit_never_denies_or_kills),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
