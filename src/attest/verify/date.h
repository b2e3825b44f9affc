#pragma once

#include <time.h>

/*
 * 2026-03-01, optionally with a time after "T" or a space (seconds, a fraction and a zone are each
 * optional); the same with slashes or no separators; the forms of date(1), OpenSSL and HTTP; or
 * seconds since 1970, optionally after "@". UTC unless it has an offset. Returns 0 or -EINVAL.
 */
int date_parse(const char *text, time_t *ret);
