#include "attest/verify/date.h"

#include <ctype.h>
#include <string.h>

#include "base/cleanup.h"

#define DIGITS "0123456789"
#define SECONDS_MAX 253402300799 /* the end of 9999 */

static const char *const forms[] = {
	"%Y-%m-%dT%T",    "%Y-%m-%dt%T", "%Y-%m-%d %T",     "%Y-%m-%dT%R", "%Y-%m-%d %R",
	"%Y-%m-%d",       "%Y/%m/%d %T", "%Y/%m/%d %R",     "%Y/%m/%d",    "%Y%m%dT%H%M%S",
	"%Y%m%d%H%M%S",   "%Y%m%d",      "%a, %d %b %Y %T", "%b %d %T %Y", "%a %b %d %T UTC %Y",
	"%a %b %d %T %Y", "%d %b %Y %T", "%d %b %Y",        "%b %d, %Y",   "%b %d %Y",
};

/* What may follow the time: a fraction of a second, which is dropped, and a zone. */
static int zone_parse(const char *text, bool has_time, long *ret)
{
	struct tm zone = {};

	if (has_time && *text == '.' && isdigit((unsigned char)text[1]))
		text += 1 + strspn(text + 1, DIGITS);
	text += strspn(text, " ");
	*ret = 0;
	if (!*text || !strcasecmp(text, "Z") || !strcasecmp(text, "UTC") ||
	    !strcasecmp(text, "GMT"))
		return 0;
	text = has_time ? strptime(text, "%z", &zone) : NULL;
	*ret = zone.tm_gmtoff;
	return text && !*text && labs(*ret) < 24L * 3600 ? 0 : -EINVAL;
}

static int form_parse(const char *text, const char *form, time_t *ret)
{
	struct tm parts = { .tm_hour = -1 }, day;
	const char *rest = strptime(text, form, &parts);
	bool has_time = parts.tm_hour >= 0;
	long offset;

	if (!rest || parts.tm_year < 70 || zone_parse(rest, has_time, &offset) < 0)
		return -EINVAL;
	/* timegm() would turn 30 February into a day in March. */
	day = (struct tm){ .tm_year = parts.tm_year,
			   .tm_mon = parts.tm_mon,
			   .tm_mday = parts.tm_mday };
	timegm(&day);
	if (day.tm_mday != parts.tm_mday)
		return -EINVAL;
	parts.tm_hour = has_time ? parts.tm_hour : 0;
	*ret = timegm(&parts) - offset;
	return 0;
}

int date_parse(const char *text, time_t *ret)
{
	const char *number = text + (*text == '@');
	size_t digits = strspn(number, DIGITS);

	if (digits && !number[digits] && (*text == '@' || digits == 9 || digits == 10)) {
		long long seconds = strtoll(number, NULL, 10); /* saturates */

		if (seconds > SECONDS_MAX)
			return -EINVAL;
		*ret = seconds;
		return 0;
	}
	/* strptime() takes short fields, which are ambiguous without separators. */
	if (digits > 4 && digits != 8 && digits != 14)
		return -EINVAL;
	if (digits == 4 && !number[digits])
		return -EINVAL;
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (form_parse(text, forms[i], ret) == 0)
			return 0;
	return -EINVAL;
}
