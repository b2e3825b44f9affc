#include "policy/source.h"

#include <string.h>

#define INVALID UINT32_MAX

enum encoding {
	UTF8,
	UTF16_LE,
	UTF16_BE,
};

struct cursor {
	const unsigned char *at;
	const unsigned char *end;
	enum encoding encoding;
};

static struct cursor cursor_over(const char *text, size_t len)
{
	const unsigned char *at = (const unsigned char *)text;

	return (struct cursor){ at, at + len, UTF8 };
}

static bool is_surrogate(uint32_t c)
{
	return c >= 0xd800 && c <= 0xdfff;
}

static uint32_t next_utf8(struct cursor *cursor)
{
	static const uint32_t least[] = { 0, 0x80, 0x800, 0x10000 };
	uint32_t c = *cursor->at++;
	int more;

	if (c < 0x80)
		return c;
	if (c < 0xc0 || c > 0xf4)
		return INVALID;
	more = 1 + (c >= 0xe0) + (c >= 0xf0);
	c &= 0x3f >> more;
	for (int i = 0; i < more; i++) {
		if (cursor->at == cursor->end || (*cursor->at & 0xc0) != 0x80)
			return INVALID;
		c = c << 6 | (*cursor->at++ & 0x3f);
	}
	return c < least[more] || c > 0x10ffff || is_surrogate(c) ? INVALID : c;
}

static uint32_t next_unit(struct cursor *cursor)
{
	const unsigned char *at = cursor->at;

	if (cursor->end - at < 2)
		return INVALID;
	cursor->at += 2;
	return cursor->encoding == UTF16_LE ? at[0] | at[1] << 8 : at[0] << 8 | at[1];
}

static uint32_t next_utf16(struct cursor *cursor)
{
	uint32_t high = next_unit(cursor), low;

	if (!is_surrogate(high))
		return high;
	low = next_unit(cursor);
	if (high >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
		return INVALID;
	return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static char *put_utf8(char *out, uint32_t c)
{
	static const unsigned char lead[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (c >= 0x80) + (c >= 0x800) + (c >= 0x10000);

	*out++ = (char)(lead[more] | c >> (6 * more));
	while (more-- > 0)
		*out++ = (char)(0x80 | (c >> (6 * more) & 0x3f));
	return out;
}

static void skip_byte_order_mark(struct cursor *cursor)
{
	size_t len = cursor->end - cursor->at;

	if (len >= 3 && memcmp(cursor->at, "\xef\xbb\xbf", 3) == 0) {
		cursor->at += 3;
	} else if (len >= 2 && memcmp(cursor->at, "\xff\xfe", 2) == 0) {
		cursor->at += 2;
		cursor->encoding = UTF16_LE;
	} else if (len >= 2 && memcmp(cursor->at, "\xfe\xff", 2) == 0) {
		cursor->at += 2;
		cursor->encoding = UTF16_BE;
	}
}

static int check_character(struct report *report, struct mark mark, uint32_t c,
			   enum encoding encoding)
{
	if (c == INVALID)
		return report_fail(report, mark, "invalid %s; save the file as UTF-8",
				   encoding == UTF8 ? "UTF-8" : "UTF-16");
	if (c == 0)
		return report_fail(report, mark, "a NUL byte; save the file as UTF-8 text");
	/* YAML ends a line at these and most editors do not, so a comment could hide a setting. */
	if (c == 0x85 || c == 0x2028 || c == 0x2029)
		return report_fail(report, mark,
				   "a Unicode line separator (U+%04X); use an ordinary line break",
				   c);
	if ((c < 0x20 && c != '\t' && c != '\n') || (c >= 0x7f && c < 0xa0) || c == 0xfffe ||
	    c == 0xffff)
		return report_fail(report, mark, "a control character (U+%04X); remove it", c);
	return 0;
}

static int prepare_lines(struct report *report, char *text)
{
	for (struct mark mark = MARK_START; *text; mark.line++) {
		size_t indent = strspn(text, " \t");

		/* libyaml takes quadratic time over these, before it hands over any event. */
		if (strncmp(text, "%TAG", 4) == 0)
			return report_fail(report, mark, "a policy cannot have %%TAG directives");
		/* YAML allows a tab on a blank or comment line, but libyaml does not. */
		if (text[indent] == '\n' || text[indent] == '#' || !text[indent])
			memset(text, ' ', indent);
		text = strchrnul(text, '\n');
		if (*text)
			text++;
	}
	return 0;
}

/* libyaml can decode too, but gives no line or column for what it refuses. */
int source_decode(struct report *report, const char *bytes, size_t len, char **ret)
{
	cleanup_free char *text = calloc(len + len / 2 + 1, 1); /* UTF-16 grows by half at most */
	struct cursor cursor = cursor_over(bytes, len);
	struct mark mark = MARK_START;
	uint32_t previous = 0;
	char *out = text;
	int r;

	if (!text)
		return -ENOMEM;
	skip_byte_order_mark(&cursor);
	while (cursor.at < cursor.end) {
		uint32_t c = cursor.encoding == UTF8 ? next_utf8(&cursor) : next_utf16(&cursor);
		bool ends_crlf = previous == '\r' && c == '\n';

		previous = c;
		if (ends_crlf)
			continue;
		if (c == '\r')
			c = '\n';
		r = check_character(report, mark, c, cursor.encoding);
		if (r < 0)
			return r;
		out = put_utf8(out, c);
		mark.column++;
		if (c == '\n')
			mark = (struct mark){ mark.line + 1, 1 };
	}

	r = prepare_lines(report, text);
	if (r < 0)
		return r;
	*ret = TAKE_PTR(text);
	return 0;
}

int source_check_lookalikes(struct report *report, struct mark mark, const char *text, size_t len)
{
	static const struct {
		uint32_t first, last;
		const char *what, *fix;
	} lookalikes[] = {
		{ 0x00a0, 0x00a0, "a no-break space", "use an ordinary space" },
		{ 0x00ad, 0x00ad, "an invisible character", "remove it" },
		{ 0x2000, 0x200a, "a typographic space", "use an ordinary space" },
		{ 0x200b, 0x200f, "an invisible character", "remove it" },
		{ 0x2010, 0x2015, "a typographic dash", "use a hyphen (-)" },
		{ 0x2018, 0x201f, "a curly quote", "use a straight quote (\" or ')" },
		{ 0x202a, 0x202e, "an invisible character", "remove it" },
		{ 0x202f, 0x202f, "a no-break space", "use an ordinary space" },
		{ 0x2060, 0x2069, "an invisible character", "remove it" },
		{ 0x3000, 0x3000, "a full-width space", "use an ordinary space" },
		{ 0xfeff, 0xfeff, "a byte order mark inside the file", "remove it" },
		{ 0xff1a, 0xff1a, "a full-width colon", "use an ordinary colon" },
	};

	for (struct cursor cursor = cursor_over(text, len); cursor.at < cursor.end; mark.column++) {
		uint32_t c = next_utf8(&cursor);

		for (size_t i = 0; i < ARRAY_SIZE(lookalikes) && c >= lookalikes[i].first; i++)
			if (c <= lookalikes[i].last)
				return report_fail(report, mark, "%s (U+%04X); %s",
						   lookalikes[i].what, c, lookalikes[i].fix);
	}
	return 0;
}

static const char *find_line(const char *text, unsigned int line)
{
	while (--line > 0 && *text) {
		text = strchrnul(text, '\n');
		if (*text)
			text++;
	}
	return text;
}

/* Looks along a line for a cause that libyaml does not name. Returns 0 if there is none. */
static int blame_line(struct report *report, const char *text, unsigned int number, bool in_flow)
{
	const char *line = find_line(text, number);
	size_t indent = strspn(line, " -");

	if (strncmp(line, "```", 3) == 0)
		return report_fail(report, (struct mark){ number, 1 },
				   "a Markdown code fence; remove this line");
	if (line[indent] == '\t' && !in_flow)
		return report_fail(report, (struct mark){ number, (unsigned int)indent + 1 },
				   "a tab in the indentation; YAML is indented with spaces");
	return source_check_lookalikes(report, (struct mark){ number, 1 }, line,
				       strcspn(line, "#\n"));
}

int source_explain(struct report *report, const char *text, const yaml_parser_t *parser)
{
	static const struct {
		const char *problem; /* how libyaml's wording starts */
		bool at_context;     /* the fault is where the construct began */
		const char *cause;
	} causes[] = {
		{ "mapping values are not allowed", false,
		  "unexpected \":\"; check this line's indentation and that the line above has a space after its colon, or put the value in quotes" },
		{ "could not find expected ':'", true,
		  "expected \"key: value\", with a colon and a space after the key" },
		{ "did not find expected key", false,
		  "expected a key; check that this lines up with the keys above it, and that quotes and brackets are paired" },
		{ "did not find expected '-'", false,
		  "expected a list entry; check that this lines up with the entries above it" },
		{ "block sequence entries are not allowed", false,
		  "a list entry (\"-\") must start its own line" },
		{ "did not find expected ',' or ']'", true,
		  "this \"[\" is not closed, or a comma is missing after it" },
		{ "did not find expected ',' or '}'", true,
		  "this \"{\" is not closed, or a comma is missing after it" },
		{ "did not find expected node content", false,
		  "expected a value; check for a stray comma or an unpaired bracket" },
		{ "found unexpected end of stream", true, "this quote is not closed" },
		{ "found unexpected document indicator", true, "this quote is not closed" },
		{ "found unknown escape character", false,
		  "unknown escape after a backslash; in single quotes a backslash stands for itself" },
		{ "found character that cannot start any token", false,
		  "a value that starts with this character must be in quotes" },
		{ "did not find expected alphabetic or numeric character", true,
		  "\"*\" and \"&\" must be followed by an anchor's name; put other text in quotes" },
		{ "did not find expected <document start>", false,
		  "text after the end of the policy; check the indentation and the brackets" },
	};
	struct mark mark = source_mark(parser->problem_mark);
	struct mark context = source_mark(parser->context_mark);
	const char *problem = parser->problem ? parser->problem : "cannot be parsed";
	const char *cause = NULL;
	bool in_flow =
		parser->flow_level > 0 || (parser->context && strstr(parser->context, "flow"));
	int r;

	if (parser->error == YAML_MEMORY_ERROR)
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(causes) && !cause; i++) {
		if (strncmp(problem, causes[i].problem, strlen(causes[i].problem)) != 0)
			continue;
		cause = causes[i].cause;
		if (causes[i].at_context)
			mark = context;
	}

	r = blame_line(report, text, mark.line, in_flow);
	/* A key with a false space after its colon runs on, and only the next line fails. */
	if (r == 0 && mark.line > 1 && strstr(problem, "mapping values"))
		r = blame_line(report, text, mark.line - 1, true);
	if (r < 0)
		return r;
	if (cause)
		return report_fail(report, mark, "%s", cause);
	return report_fail(report, mark, "invalid YAML: %s", problem);
}
