#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "try.h"

static struct try_action *actions;

void action_register(struct try_action *action)
{
	action->next = actions;
	actions = action;
}

int then(int result, char **args)
{
	if (!*args)
		return result;
	succeeded(result, "an earlier step");
	return action_run(args);
}

int action_run(char **args)
{
	int count = 0;

	while (args[count])
		count++;
	for (const struct try_action *a = actions; count && a; a = a->next)
		if (strcmp(a->name, args[0]) == 0 && count > a->arguments)
			return a->run(args + 1);
	for (const struct try_action *a = actions; a; a = a->next)
		fprintf(stderr, "try %s %s\n", a->name, a->usage);
	exit(EXIT_BROKEN);
}

int main(int argc __attribute__((unused)), char **argv)
{
	int r = action_run(argv + 1);

	puts(r < 0 ? strerrorname_np(-r) : "ok");
	return r < 0;
}
