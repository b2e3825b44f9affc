/*
 * One thread makes a call over and over while another flips one byte of its argument, between a
 * value that the guard allows and a harmless one that it does not. Prints how often the driver saw
 * the second. Needs preempt=full, so that the flip can land inside the call.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "rm.h"
#include "try.h"

#define DEVICE 100

static volatile uint8_t *flipped;
static uint8_t forbidden;
static struct rm_client client;

static void *flip(void *unused __attribute__((unused)))
{
	succeeded(-pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){ 1 }),
		  "SCHED_FIFO");
	for (unsigned int seed = 1;;) {
		seed = seed * 1103515245 + 12345;
		usleep(100 + (seed >> 16) % 300);
		*flipped = forbidden;
	}
	return NULL;
}

static struct rm_control control;
static struct rm_alloc alloc;
static struct rm_memory_params memory;

/* Each returns whether the driver acted on the second value. */
static int control_try(void)
{
	uint32_t ids[32];

	control =
		(struct rm_control){ client.handle, client.handle, 0x201, 0, ids, sizeof(ids), 0 };
	return ioctl(client.fd, RM_REQUEST(ESC_CONTROL, sizeof(control)), &control) == 0 &&
	       control.status;
}

static int class_try(void)
{
	alloc = (struct rm_alloc){ .class = CLASS_CLIENT };
	if (ioctl(client.fd, RM_REQUEST(ESC_ALLOC, sizeof(alloc)), &alloc) < 0)
		return 0;
	if (!alloc.status)
		rm_free((struct rm_client){ client.fd, alloc.object }, alloc.object);
	return alloc.status != 0;
}

static int size_try(void)
{
	memory = (struct rm_memory_params){ .size = 1 << 20 };
	if (rm_alloc(client, DEVICE, 1, CLASS_VIDEO_MEMORY, &memory) < 0)
		return 0;
	rm_free(client, 1);
	return memory.limit >> 32 != 0;
}

ACTION(flip, 2, "control|class|size TRIES")
{
	int (*attempt)(void) = size_try;
	unsigned long seen = 0;
	pthread_t thread;
	cpu_set_t one;

	client = rm_client_new();
	if (strcmp(args[0], "control") == 0) {
		attempt = control_try;
		flipped = (uint8_t *)&control.id;
		forbidden = 0xff;
	} else if (strcmp(args[0], "class") == 0) {
		attempt = class_try;
		flipped = (uint8_t *)&alloc.class;
		forbidden = 0x4f;
	} else {
		gpu_open(0);
		succeeded(rm_device(client, DEVICE, 0), "device");
		flipped = (uint8_t *)&memory.size + 4;
		forbidden = 1;
	}

	CPU_ZERO(&one);
	CPU_SET(0, &one);
	must(sched_setaffinity(0, sizeof(one), &one), "affinity");
	succeeded(-pthread_create(&thread, NULL, flip, NULL), "thread");
	for (unsigned long i = number(args[1]); i; i--)
		seen += attempt();
	printf("%lu ", seen);
	return 0;
}
