#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

const char *log_name = "gpuguard";

int error_set(struct error *error, int code, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	errno = code < 0 ? -code : 0;
	vsnprintf(error->text, sizeof(error->text), format, args);
	va_end(args);
	return code;
}

void log_line(const char *format, ...)
{
	char text[4096];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	fprintf(stderr, "%s: %s\n", log_name, text);
}
