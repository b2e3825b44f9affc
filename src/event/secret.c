#include "event/secret.h"

#include <string.h>
#include <strings.h>

#include "base/cleanup.h"
#include "event/ascii.h"

struct word {
	const char *text;
	size_t len;
};

#define WORD(literal) { literal, sizeof(literal) - 1 }
#define IS_ANY(word, list) matches(word, list, ARRAY_SIZE(list), false)
#define ENDS_IN_ANY(word, list) matches(word, list, ARRAY_SIZE(list), true)

/* These mean a secret anywhere in a name, also as the end of a longer word: PGPASSWORD. */
static const struct word certain[] = {
	WORD("password"), WORD("passwd"),     WORD("passphrase"),  WORD("secret"),
	WORD("secrets"),  WORD("credential"), WORD("credentials"), WORD("authorization"),
	WORD("apikey"),   WORD("accesskey"),  WORD("secretkey"),   WORD("privatekey"),
	WORD("authkey"),
};

/* These are ordinary words too (--token-dropout), unless they end the name or it is a variable. */
static const struct word likely[] = {
	WORD("auth"), WORD("oauth"),  WORD("pass"),   WORD("sshpass"),
	WORD("jwt"),  WORD("bearer"), WORD("cookie"), WORD("creds"),
};

/* A name that ends in one of these says where or what the secret is: --token-file. */
static const struct word descriptions[] = {
	WORD("file"),   WORD("path"),  WORD("dir"),  WORD("fd"),      WORD("stdin"), WORD("env"),
	WORD("name"),   WORD("type"),  WORD("mode"), WORD("method"),  WORD("url"),   WORD("sock"),
	WORD("id"),     WORD("ids"),   WORD("len"),  WORD("length"),  WORD("size"),  WORD("limit"),
	WORD("budget"), WORD("count"), WORD("ttl"),  WORD("enabled"),
};

/* Before "token", these make it a language model's: --eos-token. */
static const struct word model_tokens[] = {
	WORD("bos"),   WORD("eos"),         WORD("pad"),  WORD("unk"),   WORD("sep"),
	WORD("cls"),   WORD("mask"),        WORD("stop"), WORD("start"), WORD("end"),
	WORD("max"),   WORD("min"),         WORD("per"),  WORD("next"),  WORD("special"),
	WORD("image"), WORD("placeholder"),
};

/* Before "key", these make it a secret, and not a data set's column: --text-key. */
static const struct word secret_keys[] = {
	WORD("api"),     WORD("access"),     WORD("private"), WORD("auth"),         WORD("account"),
	WORD("app"),     WORD("client"),     WORD("license"), WORD("master"),       WORD("session"),
	WORD("signing"), WORD("encryption"), WORD("wandb"),   WORD("subscription"), WORD("openai"),
};

static const struct word signatures[] = {
	WORD("sig"), WORD("signature"), WORD("key"), WORD("code"), WORD("AWSAccessKeyId"),
};

static const struct word token[] = { WORD("token") };
static const struct word key[] = { WORD("key"), WORD("keys") };
static const struct word pwd[] = { WORD("pwd") };

static const struct shape {
	struct word prefix;      /* '?' is any small letter */
	size_t least;            /* characters after the prefix */
	const char *punctuation; /* allowed there, beside letters and digits */
	bool mixed;              /* needs a digit or a capital, unlike sk-learn-pipeline-example */
} shapes[] = {
	{ WORD("hf_"), 16, "", false },         { WORD("sk-"), 16, "-_", true },
	{ WORD("sk_live_"), 8, "", false },     { WORD("ghp_"), 8, "", false },
	{ WORD("gho_"), 8, "", false },         { WORD("ghu_"), 8, "", false },
	{ WORD("ghs_"), 8, "_", false },        { WORD("ghr_"), 8, "", false },
	{ WORD("github_pat_"), 8, "_", false }, { WORD("glpat-"), 8, "-_.", false },
	{ WORD("nvapi-"), 8, "-_", false },     { WORD("AKIA"), 12, "", true },
	{ WORD("ASIA"), 16, "", true },         { WORD("AIza"), 30, "-_", true },
	{ WORD("xox?-"), 8, "-", false },       { WORD("eyJ"), 16, "-_.", false }, /* a JWT */
};

static bool matches(struct word word, const struct word *list, size_t count, bool as_ending)
{
	for (const struct word *entry = list; entry < list + count; entry++) {
		if (as_ending ? entry->len > word.len : entry->len != word.len)
			continue;

		const char *tail = word.text + word.len - entry->len;
		if (ascii_lower(*tail) == ascii_lower(*entry->text) &&
		    strncasecmp(tail, entry->text, entry->len) == 0)
			return true;
	}
	return false;
}

/* Takes the next run of letters off the name. A capital after a small letter starts a new one. */
static struct word take_word(struct word *name)
{
	const char *start = name->text, *end = start + name->len;

	while (start < end && !ascii_is_letter(*start))
		start++;

	const char *at = start;
	while (at < end && ascii_is_upper(*at))
		at++;
	while (at < end && ascii_is_lower(*at))
		at++;

	*name = (struct word){ at, end - at };
	return (struct word){ start, at - start };
}

static bool is_variable(const char *name, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (ascii_is_lower(name[i]))
			return false;
	return true;
}

bool secret_name(const char *name, size_t len)
{
	struct word rest = { name, len }, previous = { name, 0 };
	bool variable = is_variable(name, len), anywhere = false, last = false;

	for (struct word word = take_word(&rest); word.len > 0; word = take_word(&rest)) {
		bool first = previous.len == 0;

		if (IS_ANY(word, key)) {
			anywhere |= IS_ANY(previous, secret_keys);
			last = first ? name[0] == '-' : variable;
		} else if (ENDS_IN_ANY(word, token)) {
			last = !IS_ANY(previous, model_tokens);
			anywhere |= last && variable;
		} else if (IS_ANY(word, pwd)) {
			last = !first || !variable; /* PWD itself is the working directory */
		} else {
			last = IS_ANY(word, likely);
			anywhere |= (last && variable) || ENDS_IN_ANY(word, certain);
		}
		previous = word;
	}
	return last || (anywhere && !IS_ANY(previous, descriptions));
}

bool secret_parameter(const char *name, size_t len)
{
	struct word word = { name, len };

	return IS_ANY(word, signatures) || (len > 6 && strncasecmp(name, "x-amz-", 6) == 0) ||
	       (len > 7 && strncasecmp(name, "x-goog-", 7) == 0) || secret_name(name, len);
}

static size_t match_shape(const struct shape *shape, const char *text, size_t len, bool cut)
{
	size_t at = 0;
	bool mixed = false;

	for (; at < shape->prefix.len; at++) {
		char wanted = shape->prefix.text[at];

		if (at == len || !(wanted == '?' ? ascii_is_lower(text[at]) : text[at] == wanted))
			return 0;
	}

	for (; at < len; at++) {
		if (!ascii_is_alnum(text[at]) && !ascii_is_any(text[at], shape->punctuation))
			break;
		mixed |= ascii_is_upper(text[at]) || ascii_is_digit(text[at]);
	}

	size_t body = at - shape->prefix.len;
	if (cut && at == len && body > 0)
		return at;
	return body >= shape->least && (mixed || !shape->mixed) ? at : 0;
}

size_t secret_token(const char *text, size_t len, bool cut)
{
	/* Unrolled, this is a few comparisons with constants for most words. */
#pragma GCC unroll 32
	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		if (len == 0 || text[0] != shapes[i].prefix.text[0])
			continue;

		size_t size = match_shape(&shapes[i], text, len, cut);
		if (size > 0)
			return size;
	}
	return 0;
}
