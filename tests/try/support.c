#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "try.h"

long must(long value, const char *what)
{
	if (value < 0) {
		printf("broken: %s: %m\n", what);
		exit(EXIT_BROKEN);
	}
	return value;
}

void succeeded(int result, const char *what)
{
	errno = -result;
	must(result, what);
}

int descriptor_move(int fd, const char *text)
{
	if (fd >= 0 && fd != (int)number(text)) {
		must(dup2(fd, (int)number(text)), "dup2");
		close(fd);
	}
	return fd < 0 ? fd : 0;
}

unsigned long long number(const char *text)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 0);
	const char *units = "KMG", *unit = *end ? strchr(units, *end) : NULL;

	if (unit) {
		value <<= 10 * (unit - units + 1);
		end++;
	}
	errno = EINVAL;
	must(end == text || *end ? -1 : 0, text);
	return value;
}
