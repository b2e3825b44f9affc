/*
 * One pass over the words of a command line marks the bytes to hide. Where the end of a value is
 * in doubt, more is hidden rather than less.
 */
#include "event/mask.h"

#include <string.h>

#include "base/cleanup.h"
#include "event/ascii.h"
#include "event/secret.h"

/* A user name this long in a URL with no password is taken for a token. */
#define TOKEN_USER_MIN 20

/* Options that take a password in one program and something harmless in others. */
static const struct program {
	const char *name;
	const char *letters;
	bool with_user; /* the value is USER:PASSWORD, and --user takes it too */
} programs[] = {
	{ "curl", "uU", true },
	{ "login", "p", false }, /* docker login, helm registry login */
	{ "sshpass", "p", false },
	{ "redis-cli", "a", false },
};

struct scan {
	const char *text;
	size_t len;
	bool cut;
	size_t argument;               /* where the current one starts */
	bool script;                   /* it follows -c, so a shell will split it */
	char quote;                    /* the quote that is open in it, or 0 */
	size_t quoted;                 /* where that quote's contents start */
	const struct program *program; /* the last one named */
	bool hidden[MASK_INPUT_MAX];
};

struct span {
	size_t start, end;
};

/* Reads NUL outside the text, so that both ends look like the edge of an argument. */
static char at(const struct scan *scan, size_t i)
{
	return (char)(i < scan->len ? scan->text[i] : 0);
}

static bool is_quote(char c)
{
	return c == '"' || c == '\'';
}

static bool is_name(char c)
{
	return ascii_is_alnum(c) || c == '-' || c == '_' || c == '.';
}

static bool is_word(const struct scan *scan, struct span word, const char *lower)
{
	for (size_t i = word.start; i < word.end; i++)
		if (ascii_lower(scan->text[i]) != *lower++)
			return false;
	return !*lower;
}

static void hide(struct scan *scan, struct span span)
{
	for (size_t i = span.start; i < span.end; i++)
		scan->hidden[i] = true;
}

/* The first of the characters at or after i, or else the end of the argument. */
static size_t find(const struct scan *scan, size_t i, const char *characters)
{
	while (at(scan, i) && !ascii_is_any(at(scan, i), characters))
		i++;
	return i;
}

static size_t skip_spaces(const struct scan *scan, size_t i)
{
	while (ascii_is_space(at(scan, i)) || (at(scan, i) == '\\' && at(scan, i + 1) == '\n'))
		i++;
	return i;
}

/* The length of the quote at i with the backslashes that nest it in other quotes, or 0. */
static size_t quote_length(const struct scan *scan, size_t i)
{
	size_t len = 0;

	while (at(scan, i + len) == '\\')
		len++;
	return is_quote(at(scan, i + len)) ? len + 1 : 0;
}

/* Where the quote, of len characters, next appears, or else the end of the argument. */
static size_t find_quote(const struct scan *scan, size_t i, const char *quote, size_t len)
{
	while (at(scan, i)) {
		if (len <= scan->len - i && memcmp(scan->text + i, quote, len) == 0)
			break;
		i += at(scan, i) == '\\' && at(scan, i + 1) ? 2 : 1;
	}
	return i;
}

/* What the quote at i encloses. */
static struct span quoted_value(const struct scan *scan, size_t i)
{
	size_t len = quote_length(scan, i);

	return (struct span){ i + len, find_quote(scan, i + len, scan->text + i, len) };
}

/* A word as a shell would read it, which also ends at any unquoted character of stops. */
static struct span shell_value(const struct scan *scan, size_t start, const char *stops)
{
	size_t i = start;

	for (char c; (c = at(scan, i));) {
		size_t quote = quote_length(scan, i);

		if (ascii_is_space(c) || ascii_is_any(c, stops) || (c == scan->quote && i > start))
			break;
		if (scan->script && !scan->quote && ascii_is_any(c, ";&|"))
			break;

		if (quote > 0) {
			i = quoted_value(scan, i).end;
			i += at(scan, i) ? quote : 0;
		} else {
			i += c == '\\' && at(scan, i + 1) ? 2 : 1;
		}
	}
	return (struct span){ start, i };
}

/* The value at start. If its name opens an argument or a quote, it is all the rest of that. */
static struct span joined_value(const struct scan *scan, struct span name, size_t start)
{
	if (name.start == scan->argument && !scan->script)
		return (struct span){ start, find(scan, start, "") };
	if (scan->quote && name.start == scan->quoted && at(scan, start) != scan->quote)
		return (struct span){ start, find_quote(scan, start, &scan->quote, 1) };
	return shell_value(scan, start, "");
}

/* The argument, word or list item after the name. Empty if there is none, or it is an option. */
static struct span next_value(const struct scan *scan, struct span name)
{
	size_t i = name.end, quote = quote_length(scan, i);
	struct span value = { i, i };

	if (!at(scan, i) && i < scan->len) {
		value = (struct span){ i + 1, find(scan, i + 1, "") };
	} else if (quote > 0 && at(scan, i + quote) == ',') {
		i = skip_spaces(scan, i + quote + 1);
		if (quote_length(scan, i) > 0)
			value = quoted_value(scan, i);
	} else if (ascii_is_space(at(scan, i + quote))) {
		value = shell_value(scan, skip_spaces(scan, i + quote), "");
	}

	if (at(scan, value.start) == '-' && at(scan, value.start + 1) == '-')
		value.end = value.start;
	return value;
}

/* The value after "name": in JSON or a Python dictionary. An object is judged by its own keys. */
static struct span member_value(const struct scan *scan, size_t i)
{
	if (quote_length(scan, i) > 0)
		return quoted_value(scan, i);
	if (at(scan, i) == '[')
		return (struct span){ i + 1, find(scan, i, "]") };
	return (struct span){ i, find(scan, i, ",{} ") };
}

/* The value after "Name:" in a header or in YAML. After a space, it may hold spaces itself. */
static struct span header_value(const struct scan *scan, struct span name)
{
	size_t start = skip_spaces(scan, name.end + 1);

	if (quote_length(scan, start) > 0 && at(scan, start) != scan->quote)
		return quoted_value(scan, start);
	if (scan->quote && at(scan, start) != scan->quote)
		return (struct span){ start, find_quote(scan, start, &scan->quote, 1) };
	if (scan->script && start == name.end + 1)
		return shell_value(scan, start, "");
	return (struct span){ start, find(scan, start, "\r\n") };
}

/* Hides the value of a name that announces a secret, in whichever syntax joins the two. */
static void mask_named(struct scan *scan, struct span name)
{
	const char *text = scan->text + name.start;
	size_t len = name.end - name.start, quote = quote_length(scan, name.end);
	size_t sign = skip_spaces(scan, name.end + quote), after = skip_spaces(scan, sign + 1);
	char before = at(scan, name.start - 1);

	if (at(scan, name.end) == '=' && (before == '?' || before == '&')) {
		if (secret_parameter(text, len))
			hide(scan, shell_value(scan, name.end + 1, "&"));
	} else if (at(scan, name.end) == '=') {
		if (secret_name(text, len))
			hide(scan, joined_value(scan, name, name.end + 1));
	} else if (at(scan, name.end) == ':') {
		/* After a slash it is an image or a host: registry/auth:latest. */
		if (before != '/' && before != '@' && secret_name(text, len))
			hide(scan, header_value(scan, name));
	} else if (text[0] == '-') {
		if (strncmp(text, "--no-", len < 5 ? len : 5) != 0 && secret_name(text, len))
			hide(scan, next_value(scan, name));
	} else if (at(scan, sign) == ':' || at(scan, sign) == '=') {
		if (secret_name(text, len))
			hide(scan, member_value(scan, after));
	}
}

/* Tells encoded credentials from the word after "Basic" in a sentence. */
static bool looks_encoded(const struct scan *scan, struct span value)
{
	for (size_t i = value.start + 1; i < value.end; i++)
		if (ascii_is_upper(at(scan, i)) || ascii_is_digit(at(scan, i)))
			return true;
	return scan->cut && value.end == scan->len;
}

static void mask_scheme(struct scan *scan, struct span word)
{
	if (is_word(scan, word, "bearer")) {
		hide(scan, next_value(scan, word));
	} else if (is_word(scan, word, "basic") && at(scan, word.end) == ' ') {
		struct span value = next_value(scan, word);

		if (looks_encoded(scan, value))
			hide(scan, value);
	}
}

/* The value that the word gives to one of the current program's password options, if any. */
static struct span program_value(const struct scan *scan, struct span word)
{
	const struct program *program = scan->program;

	if (program->with_user &&
	    (is_word(scan, word, "--user") || is_word(scan, word, "--proxy-user")))
		return at(scan, word.end) == '=' ? joined_value(scan, word, word.end + 1)
						 : next_value(scan, word);

	/* Short options may be grouped, and joined to the value: -sSu USER:PASSWORD, -pPASSWORD. */
	for (size_t i = word.start + 1; ascii_is_letter(at(scan, i)); i++) {
		if (!ascii_is_any(at(scan, i), program->letters))
			continue;
		if (at(scan, i + 1) && !ascii_is_space(at(scan, i + 1)))
			return joined_value(scan, word, i + 1);
		return next_value(scan, word);
	}
	return (struct span){ word.end, word.end };
}

static void mask_program_option(struct scan *scan, struct span word)
{
	if (scan->text[word.start] != '-') {
		for (size_t i = 0; i < ARRAY_SIZE(programs); i++)
			if (is_word(scan, word, programs[i].name))
				scan->program = &programs[i];
	} else if (scan->program) {
		struct span value = program_value(scan, word);

		if (scan->program->with_user)
			value.start = find(scan, value.start, ":") + 1;
		hide(scan, value);
	}
}

static bool is_port(const struct scan *scan, size_t start)
{
	size_t i = start;

	while (ascii_is_digit(at(scan, i)))
		i++;
	return i > start && i - start <= 5 && ascii_is_any(at(scan, i), "/?,\"'");
}

/* start is just past "://". People leave '/' and '@' unencoded in passwords, so allow for both. */
static void mask_userinfo(struct scan *scan, size_t start)
{
	size_t colon = find(scan, start, ":/ \t\n");

	if (at(scan, colon) != ':') {
		size_t sign = find(scan, start, "@/ \t\n");

		if (at(scan, sign) == '@' && sign - start >= TOKEN_USER_MIN)
			hide(scan, (struct span){ start, sign });
		return;
	}
	if (at(scan, start) == '[' || is_port(scan, colon + 1))
		return;

	size_t end = find(scan, colon, "@ \t\n");
	if (at(scan, end) != '@' && !(scan->cut && end == scan->len))
		return;
	while (at(scan, end)) {
		size_t next = find(scan, end + 1, "@/ \t\n");

		if (at(scan, next) != '@' && !(scan->cut && next == scan->len))
			break;
		end = next;
	}
	hide(scan, (struct span){ colon + 1, end });
}

/* Reads the word at start, and hides a token that begins it or any part of it. */
static struct span read_word(struct scan *scan, size_t start)
{
	size_t i = start;

	while (is_name(at(scan, i))) {
		if (!scan->hidden[i] && ascii_is_letter(scan->text[i])) {
			size_t len = secret_token(scan->text + i, scan->len - i, scan->cut);

			hide(scan, (struct span){ i, i + len });
		}
		for (i++; ascii_is_alnum(at(scan, i - 1)) && is_name(at(scan, i));)
			i++;
	}
	return (struct span){ start, i };
}

static size_t scan_word(struct scan *scan, size_t start)
{
	bool inside_secret = scan->hidden[start];
	struct span word = read_word(scan, start);

	if (inside_secret && at(scan, word.end))
		return word.end;

	if (scan->len - word.end >= 3 && memcmp(scan->text + word.end, "://", 3) == 0) {
		mask_userinfo(scan, word.end + 3);
	} else {
		mask_named(scan, word);
		mask_scheme(scan, word);
		mask_program_option(scan, word);
	}
	return word.end;
}

/* Follows arguments and quotes. Returns the next position to look at. */
static size_t scan_punctuation(struct scan *scan, size_t i)
{
	char c = scan->text[i];

	if (!c) {
		scan->script = at(scan, scan->argument) == '-' && at(scan, i - 1) == 'c' &&
			       at(scan, scan->argument + 1) != '-' && i - scan->argument <= 5;
		scan->argument = i + 1;
		scan->quote = 0;
	} else if (c == '\\' && ascii_is_any(at(scan, i + 1), "\\\"'")) {
		return i + 2;
	} else if (c == scan->quote) {
		scan->quote = 0;
	} else if (is_quote(c) && !scan->quote) {
		scan->quote = c;
		scan->quoted = i + 1;
	}
	return i + 1;
}

size_t mask_args(const char *args, size_t len, bool cut, char out[static MASK_OUTPUT_MAX])
{
	struct scan scan = {
		.text = args,
		.len = len < MASK_INPUT_MAX ? len : MASK_INPUT_MAX,
		.cut = cut || len > MASK_INPUT_MAX,
	};
	char *end = out;

	for (size_t i = 0; i < scan.len;)
		i = is_name(args[i]) ? scan_word(&scan, i) : scan_punctuation(&scan, i);

	for (size_t i = 0; i < scan.len; i++) {
		if (!scan.hidden[i])
			*end++ = args[i];
		else if (i == 0 || !scan.hidden[i - 1])
			end = mempcpy(end, MASK, strlen(MASK));
	}
	return end - out;
}
