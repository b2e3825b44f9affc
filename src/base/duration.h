#pragma once

/* "10s", "500ms", "2m", "1h" or a bare number of seconds. Returns 0 or -EINVAL. */
int duration_parse(const char *text, double *ret_seconds);
