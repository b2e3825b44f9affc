/* An error's cause in words, carried up to whoever can show it. */
#pragma once

struct error {
	char text[1024];
};

/* Sets the text and returns code, a negative errno. "%m" expands to the meaning of code. */
int error_set(struct error *error, int code, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

extern const char *log_name; /* the program's */

/* Prints "NAME: MESSAGE" on standard error. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
