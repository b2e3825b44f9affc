/*
 * A seeded random walk of processes in several tenants over the simulated driver. After each step
 * the guard's ledger must equal the driver's own count. Handles come from a small set, so many
 * steps collide or name nothing, and fail.
 */
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "rm.h"
#include "try.h"
#include "walk.h"

#define WORKERS (3 * WALK_TENANTS)
#define CLIENTS 2
#define FILES 3
#define HANDLES 8
#define DEVICE 100 /* and 101; the subdevices are 102 and 103 */
#define PAGE 4096ULL

/* X(name, weight) */
/* clang-format off */
#define STEPS(X) \
	X(alloc, 30) X(free, 10) X(dup, 12) X(export, 5) \
	X(import, 5) X(export_two, 3) X(import_two, 3) X(dma_buf, 2) \
	X(uvm_map, 8) X(uvm_unmap, 3) X(uvm_free, 3) X(free_parent, 2) \
	X(free_client, 1) X(close_client, 1) X(close_file, 3) X(close_uvm, 1) \
	X(fork, 2) X(kill, 1)
/* clang-format on */
#define AS_STEP(name, weight) STEP_##name,
#define AS_WEIGHT(name, weight) weight,
#define AS_NAME(name, weight) #name,

enum step {
	STEPS(AS_STEP) STEP_COUNT
};

static struct {
	struct worker {
		pid_t pid;
		sem_t go;
		uint32_t clients[CLIENTS];
	} workers[WORKERS];
	sem_t done;
	enum step step;
	unsigned int seed, child;
	int result;
} *shared;

/* A worker's own. A forked one starts with its parent's. */
static unsigned int self;
static struct rm_client clients[CLIENTS];
static int files[FILES], uvm;

static unsigned int pick(unsigned int count)
{
	return rand_r(&shared->seed) % count;
}

static void devices_make(struct rm_client client)
{
	for (uint32_t gpu = 0; gpu < 2; gpu++) {
		rm_device(client, DEVICE + gpu, gpu);
		rm_alloc(client, DEVICE + gpu, DEVICE + 2 + gpu, CLASS_SUBDEVICE, NULL);
	}
}

/* At times through a second descriptor, which makes the client the first one's. */
static void client_make(unsigned int index, int fd)
{
	int through = pick(4) ? -1 : device_open("/dev/nvidiactl");

	if (through >= 0)
		succeeded(rm_register_fd(through, fd), "register");
	clients[index] = (struct rm_client){ fd, rm_client_on(through < 0 ? fd : through).handle };
	close(through);
	rm_share_with_all(clients[index]);
	devices_make(clients[index]);
}

static int descriptor_replace(int *fd, int new)
{
	if (new < 0)
		return new;
	close(*fd);
	*fd = new;
	return 0;
}

static int step_take(enum step step)
{
	unsigned int index = pick(CLIENTS), handle = 1 + pick(HANDLES), parent = DEVICE + pick(4);
	struct rm_client client = clients[index];
	uint32_t other = shared->workers[pick(2) ? self : pick(WORKERS)].clients[pick(CLIENTS)];
	uint64_t range = (1 + pick(3ULL)) * (1ULL << 32), offset = pick(2) * PAGE;
	uint64_t length =
		range == 1ULL << 32 ? 2 * PAGE : PAGE; /* the first range is mapped whole */
	enum route route = pick(ROUTE_COUNT);
	int *file = &files[pick(FILES)], r;

	switch (step) {
	case STEP_alloc:
		return rm_memory(client, route, parent, handle,
				 route >= ROUTE_system ? 1 + pick(1 << 18)
						       : 1024 + (pick(1 << 20) << pick(12)));
	case STEP_free:
		return pick(2) ? rm_free(client, handle) : rm_heap_free(client, handle);
	case STEP_dup:
		return rm_dup(client, parent, handle, other, 1 + pick(HANDLES));
	case STEP_export:
		return rm_export(client, handle, *file);
	case STEP_import:
		return rm_import(client, parent, handle, *file);
	case STEP_export_two:
		return rm_export_two(client, handle, *file, pick(3));
	case STEP_import_two:
		return rm_import_two(client, parent, handle, *file, pick(3));
	case STEP_dma_buf:
		return descriptor_replace(file, rm_dma_buf(client, handle, PAGE));
	case STEP_uvm_map:
		uvm_range(uvm, range, 2 * PAGE);
		return uvm_map(uvm, range + offset, length, other, handle, 0);
	case STEP_uvm_unmap:
		return uvm_unmap(uvm, range + offset, pick(2) ? length : 2 * PAGE, pick(4) == 0);
	case STEP_uvm_free:
		return uvm_free(uvm, range);
	case STEP_free_parent:
		r = rm_free(client, parent);
		devices_make(client);
		return r;
	case STEP_free_client:
		r = rm_free(client, client.handle);
		client_make(index, client.fd);
		return r;
	case STEP_close_client:
		close(client.fd);
		client_make(index, device_open("/dev/nvidiactl"));
		return 0;
	case STEP_close_file:
		return descriptor_replace(file, device_open("/dev/nvidiactl"));
	default:
		return descriptor_replace(&uvm, uvm_open());
	}
}

static void worker_run(void)
{
	for (;;) {
		struct worker *worker = &shared->workers[self];

		worker->pid = getpid();
		for (int i = 0; i < CLIENTS; i++)
			worker->clients[i] = clients[i].handle;
		sem_post(&shared->done);
		sem_wait(&worker->go);
		if (shared->step != STEP_fork) {
			shared->result = step_take(shared->step);
			continue;
		}

		/* Through a middle process, so that the child is the conductor's to wait for. */
		if (fork() != 0) {
			wait(NULL);
		} else if (fork() != 0) {
			_exit(0);
		} else {
			self = shared->child;
		}
	}
}

static void worker_start(unsigned int index)
{
	if (must(fork(), "fork") == 0) {
		self = index;
		walk_join(index % WALK_TENANTS);
		gpu_open(0);
		gpu_open(1);
		for (int i = 0; i < CLIENTS; i++)
			client_make(i, device_open("/dev/nvidiactl"));
		for (int i = 0; i < FILES; i++)
			files[i] = device_open("/dev/nvidiactl");
		uvm = uvm_open();
		worker_run();
	}
	sem_wait(&shared->done);
}

static void worker_kill(unsigned int index)
{
	pid_t pid = shared->workers[index].pid;

	if (pid && kill(pid, SIGKILL) == 0)
		must(waitpid(pid, NULL, 0), "waitpid");
	shared->workers[index].pid = 0;
	sem_init(&shared->workers[index].go, 1, 0);
}

static void step_conduct(enum step step)
{
	unsigned int index = pick(WORKERS);

	shared->step = step;
	shared->result = 0;
	if (!shared->workers[index].pid)
		worker_start(index);
	if (step == STEP_kill) {
		worker_kill(index);
		return;
	}
	if (step == STEP_fork) {
		shared->child = (index + WALK_TENANTS) % WORKERS;
		worker_kill(shared->child);
	}
	sem_post(&shared->workers[index].go);
	sem_wait(&shared->done);
	if (step == STEP_fork)
		sem_wait(&shared->done);
}

/* Prints how often the quota and gpu.share refused. */
ACTION(walk, 3, "SEED STEPS LIMIT")
{
	static const unsigned int weights[] = { STEPS(AS_WEIGHT) };
	static const char *const names[] = { STEPS(AS_NAME) };
	unsigned long successes[STEP_COUNT] = {}, over_quota = 0, foreign = 0, total = 0;
	int r = 0;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	shared->seed = number(args[0]);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	sem_init(&shared->done, 1, 0);
	for (int i = 0; i < WORKERS; i++)
		worker_kill(i);
	for (enum step step = 0; step < STEP_COUNT; step++)
		total += weights[step];

	for (unsigned long i = 0; r == 0 && i < number(args[1]); i++) {
		enum step step = 0;

		for (unsigned int dice = pick(total); dice >= weights[step]; step++)
			dice -= weights[step];
		step_conduct(step);
		successes[step] += shared->result == 0;
		over_quota += shared->result == -ENOMEM;
		foreign += shared->result == -EPERM;
		r = walk_compare(number(args[2]));
		if (r < 0)
			printf("after step %lu, %s, which gave %d\n", i, names[step],
			       shared->result);
	}

	for (int i = 0; i < WORKERS; i++)
		worker_kill(i);
	for (enum step step = 0; r == 0 && step < STEP_COUNT; step++)
		succeeded(successes[step] ? 0 : -ENODATA, names[step]);
	printf("%lu %lu ", over_quota, foreign);
	return r ?: walk_compare(0);
}
