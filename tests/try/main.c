#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "try.h"

#define EXIT_BROKEN 2

static struct action *actions;

void action_register(struct action *action)
{
	action->next = actions;
	actions = action;
}

long must(long value, const char *what)
{
	if (value < 0) {
		printf("broken: %s: %m\n", what);
		exit(EXIT_BROKEN);
	}
	return value;
}

unsigned long long number(const char *text)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 0);

	errno = EINVAL;
	must(end == text || *end ? -1 : 0, text);
	return value;
}

int action_run(char **args)
{
	int count = 0;

	while (args[count])
		count++;
	for (const struct action *a = actions; count && a; a = a->next)
		if (strcmp(a->name, args[0]) == 0 && count > a->arguments)
			return a->run(args + 1);
	for (const struct action *a = actions; a; a = a->next)
		fprintf(stderr, "try %s %s\n", a->name, a->usage);
	exit(EXIT_BROKEN);
}

int main(int argc __attribute__((unused)), char **argv)
{
	int r = action_run(argv + 1);

	puts(r < 0 ? strerrorname_np(-r) : "ok");
	return r < 0;
}
