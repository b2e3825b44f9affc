#include "base/duration.h"

#include <strings.h>

#include "base/cleanup.h"

int duration_parse(const char *text, double *ret_seconds)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "", 1 }, { "ms", 0.001 }, { "s", 1 }, { "m", 60 }, { "h", 3600 } };
	char *unit;
	double number = strtod(text, &unit);

	for (size_t i = 0; *text >= '0' && *text <= '9' && i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit + (*unit == ' '), units[i].name) == 0) {
			*ret_seconds = number * units[i].seconds;
			return 0;
		}
	}
	return -EINVAL;
}
