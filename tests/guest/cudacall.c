/*
 * cudacall LIBRARY STEP...: calls a GPU library, whatever it answers, and then prints "ok".
 * Functions are found through cuGetProcAddress where the library has that.
 *
 *   call FUNCTION            with a place for a handle, and zeroes
 *   release FUNCTION         with zeroes
 *   load FUNCTION FILE       from the heap, which is wiped at once
 *   keep FUNCTION FILE       from the heap, which stays
 *   embedded FUNCTION        the fatbin in this program, through its wrapper
 *   path FUNCTION FILE
 *   lookup FUNCTION NAME     gives the kernel for the next two
 *   alias FUNCTION
 *   launch FUNCTION COUNT
 *   cost FUNCTION            prints the nanoseconds of one launch
 *   channel CLASS            asks the driver itself
 *   clock FILE               writes the time there, in microseconds
 *   await FILE               waits until it exists
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"

#define IMAGE_MAX (8 << 20)
#define COST_CALLS 2000

typedef int function(void *first, const void *second, const void *third, uintptr_t fourth);

__asm__(".pushsection .nv_fatbin, \"a\"\n.balign 8\nsample: .incbin \"tests/code/sample.fatbin\"\n.popsection");
extern const char sample[] __attribute__((visibility("hidden")));

static function *find(void *library, const char *name)
{
	int (*get)(const char *, function **, int, uint64_t, int *) =
		dlsym(library, "cuGetProcAddress_v2");
	function *found = NULL;

	if (get)
		get(name, &found, 12000, 0, NULL);
	else
		found = dlsym(library, name);
	if (!found)
		errx(2, "no %s", name);
	return found;
}

static void load(function *call, const char *path, int wipe)
{
	static char image[IMAGE_MAX];
	FILE *file = fopen(path, "r");
	void *module;
	size_t size;

	if (!file)
		err(2, "%s", path);
	size = fread(image, 1, sizeof(image) - 1, file);
	fclose(file);
	call(&module, image, NULL, 0);
	explicit_bzero(image, wipe ? size : 0);
}

static void cost_print(function *call)
{
	int64_t best = INT64_MAX;

	for (int round = 0; round < 5; round++) {
		int64_t start = clock_ns(CLOCK_MONOTONIC);

		for (int i = 0; i < COST_CALLS; i++)
			call(NULL, NULL, NULL, 0);
		best = MIN(best, clock_ns(CLOCK_MONOTONIC) - start);
	}
	printf("%lld\n", (long long)(best / COST_CALLS));
	exit(0);
}

/* Returns how many words it has used. */
static int step(void *library, char **words)
{
	const struct {
		uint32_t magic, version;
		const void *image, *unused;
	} wrapper = { 0x466243b1, 1, sample, NULL };
	function *call = strstr("await channel clock", words[0]) ? NULL : find(library, words[1]);
	static void *kernel;
	void *handle;

	if (strcmp(words[0], "channel") == 0) {
		uint32_t request[8] = { [3] = strtoul(words[1], NULL, 0) };

		ioctl(open("/dev/nvidiactl", O_RDWR), _IOWR('F', 0x2b, request), request);
	} else if (strcmp(words[0], "clock") == 0) {
		dprintf(creat(words[1], 0644), "%lld\n",
			(long long)clock_ns(CLOCK_REALTIME) / 1000);
	} else if (!call) {
		while (access(words[1], F_OK) < 0)
			usleep(50000);
	} else if (strcmp(words[0], "call") == 0) {
		call(&handle, NULL, NULL, 0);
	} else if (strcmp(words[0], "release") == 0) {
		call(NULL, NULL, NULL, 0);
	} else if (strcmp(words[0], "embedded") == 0) {
		call(&handle, &wrapper, NULL, 0);
	} else if (strcmp(words[0], "alias") == 0) {
		call((void *)&kernel, kernel, NULL, 0);
	} else if (strcmp(words[0], "cost") == 0) {
		cost_print(call);
	} else {
		if (strcmp(words[0], "path") == 0)
			call(&handle, words[2], NULL, 0);
		else if (strcmp(words[0], "lookup") == 0)
			call((void *)&kernel, NULL, words[2], 0);
		else if (strcmp(words[0], "launch") != 0)
			load(call, words[2], strcmp(words[0], "load") == 0);
		else
			for (long left = strtol(words[2], NULL, 10); left > 0; left--)
				call(kernel, NULL, NULL, 0);
		return 3;
	}
	return 2;
}

int main(int argc, char **argv)
{
	void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;

	if (!library)
		errx(2, "%s", dlerror() ?: "usage: cudacall LIBRARY STEP...");
	for (int i = 2; i + 1 < argc;)
		i += step(library, argv + i);
	puts("ok");
	return 0;
}
