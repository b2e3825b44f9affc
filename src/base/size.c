#include "base/size.h"

#include <stdio.h>

const char *size_format(uint64_t bytes, char text[static SIZE_TEXT])
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double value = (double)bytes;
	size_t unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	snprintf(text, SIZE_TEXT, "%.4g %s", value, units[unit]);
	return text;
}
