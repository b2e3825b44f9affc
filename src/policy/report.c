#include "policy/report.h"

#include <stdarg.h>
#include <string.h>

#include "base/text.h"

#define QUOTE_MAX 96 /* bytes; escaping can make four of each */

void report_set_error(struct report *report, struct mark mark, const char *format, ...)
{
	char cause[sizeof(report->error->text)];
	va_list args;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	error_set(report->error, -EINVAL, "%s:%u:%u: %s", report->file, mark.line, mark.column,
		  cause);
}

int report_warn(struct report *report, struct mark mark, const char *format, ...)
{
	struct policy *policy = report->policy;
	char cause[sizeof(report->error->text)];
	struct error line;
	va_list args;

	if (policy->warning_count > POLICY_WARNINGS_MAX)
		return 0;
	if (!policy->warnings)
		policy->warnings = (char **)calloc(POLICY_WARNINGS_MAX + 1, sizeof(char *));
	if (!policy->warnings)
		return -ENOMEM;

	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	error_set(&line, 0, "%s:%u:%u: warning: %s", report->file, mark.line, mark.column,
		  policy->warning_count < POLICY_WARNINGS_MAX ? cause
							      : "further warnings are left out");

	for (size_t i = 0; i < policy->warning_count; i++)
		if (policy->warnings[i] && strcmp(policy->warnings[i], line.text) == 0)
			return 0;
	policy->warnings[policy->warning_count] = strdup(line.text);
	return policy->warnings[policy->warning_count++] ? 0 : -ENOMEM;
}

struct phrase report_quote(const char *text)
{
	cleanup_free char *escaped = NULL;
	size_t len = strnlen(text, QUOTE_MAX);
	struct phrase phrase;

	while (len > 0 && (text[len] & 0xc0) == 0x80) /* do not cut a character in two */
		len--;
	escaped = text_escape(text, len);
	snprintf(phrase.text, sizeof(phrase.text), "\"%s%s\"", escaped ? escaped : "",
		 text[len] || !escaped ? "..." : "");
	return phrase;
}
