/* Makes an attempt many times, and prints "ALLOWED DENIED" before the usual answer. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "try.h"

#define THREADS_MAX 64

static atomic_long allowed, denied, left;
static atomic_int unexpected;
static atomic_bool stop;

static void attempt(char **args)
{
	int r = action_run(args);

	if (r == 0)
		allowed++;
	else if (r == -EPERM)
		denied++;
	else
		unexpected = r;
}

static int report(void)
{
	printf("%ld %ld ", (long)allowed, (long)denied);
	return unexpected;
}

static void *hammer(void *args)
{
	while (!stop && left-- > 0)
		attempt(args);
	return NULL;
}

static void threads_run(const char *count_text, char **args, const char *stop_file)
{
	size_t count = number(count_text) % THREADS_MAX;
	pthread_t threads[THREADS_MAX];

	for (size_t i = 0; i < count; i++)
		must(-pthread_create(&threads[i], NULL, hammer, args), "pthread_create");
	while (stop_file && access(stop_file, F_OK) < 0)
		usleep(50000);
	stop = stop_file;
	for (size_t i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

ACTION(repeat, 3, "TIMES THREADS ACTION...")
{
	left = (long)number(args[0]);
	threads_run(args[1], args + 2, NULL);
	return report();
}

ACTION(until, 3, "STOP_FILE THREADS ACTION...")
{
	left = 1L << 62;
	threads_run(args[1], args + 2, args[0]);
	return report();
}

/* Adds a count to the last argument, so that no attempt repeats another. */
ACTION(vary, 3, "TIMES ACTION...")
{
	char **last = args + 1, *stem, text[256];

	while (last[1])
		last++;
	stem = *last;
	*last = text;
	for (unsigned long i = number(args[0]); i; i--) {
		snprintf(text, sizeof(text), "%s%lu", stem, i);
		attempt(args + 1);
	}
	return report();
}

ACTION(slowly, 1, "ACTION...")
{
	usleep(1000);
	return action_run(args);
}
