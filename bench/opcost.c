/*
 * Prints the cost of each named operation in nanoseconds, which under `lab/run --icount` are
 * instructions: the best of five rounds, per call.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "../tests/try/rm.h"
#include "../tests/try/try.h"

#define CONTROL_NULL 0
#define ROUNDS 5
#define CALLS 2000

static const char *path;
static int fd;

static void open_path(void)
{
	fd = open(path, O_RDONLY);
	if (fd < 0)
		err(1, "%s", path);
}

static void run_getppid(void)
{
	syscall(SYS_getppid);
}

static void run_ioctl(void)
{
	ioctl(fd, _IO('F', 0x2a), 0);
}

static void run_open(void)
{
	open_path();
	close(fd);
}

static struct rm_client client;

static void gpu_prepare(void)
{
	client = rm_client_new();
	gpu_open(0);
	fd = device_open("/dev/nvidiactl");
	succeeded(rm_device(client, 100, 0) ?: rm_memory(client, ROUTE_class, 100, 1, 4096),
		  "memory");
}

static void run_control(void)
{
	succeeded(rm_control(client, CONTROL_NULL, NULL, 0), "control");
}

static void run_nested(void)
{
	uint32_t ids[32];

	succeeded(rm_control(client, 0x201, ids, sizeof(ids)), "control");
}

static void run_export(void)
{
	succeeded(rm_export(client, 1, fd), "export");
}

static void run_allocate(void)
{
	succeeded(rm_memory(client, ROUTE_class, 100, 2, 4096) ?: rm_free(client, 2), "allocate");
}

static void client_prepare(void)
{
	client = rm_client_new();
}

static const struct operation {
	const char *name;
	void (*prepare)(void);
	void (*run)(void);
} operations[] = {
	{ "getppid", NULL, run_getppid },
	{ "ioctl", open_path, run_ioctl },
	{ "open", NULL, run_open },
	{ "control", client_prepare, run_control },
	{ "nested", client_prepare, run_nested },
	{ "export", gpu_prepare, run_export },
	{ "allocate", gpu_prepare, run_allocate },
	{},
};

static int64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t measure(const struct operation *operation)
{
	int64_t best = INT64_MAX;

	if (operation->prepare)
		operation->prepare();
	for (int round = 0; round < ROUNDS; round++) {
		int64_t start = now(), cost;

		for (int call = 0; call < CALLS; call++)
			operation->run();
		cost = now() - start;
		best = cost < best ? cost : best;
	}
	return (best + CALLS / 2) / CALLS;
}

int main(int argc, char **argv)
{
	path = argc > 2 ? argv[2] : "/dev/null";
	for (const struct operation *o = operations; argc > 1 && o->name; o++)
		if (strcmp(o->name, argv[1]) == 0)
			return printf("%lld\n", (long long)measure(o)) < 0;
	errx(2, "usage: opcost OPERATION [PATH]");
}
