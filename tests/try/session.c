/*
 * Steps of one NVIDIA client, chained as in `try on 0 alloc heap 1 1G free 1`. Only the last step
 * is the attempt; the others must succeed.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rm.h"
#include "try.h"

#define DEVICE 100
#define SUBDEVICE 101
#define UVM_BASE(handle) ((uint64_t)(handle) << 36)
#define AS_TEXT(name) #name,

static struct rm_client client;
static int uvm = -1;

static int uvm_fd(void)
{
	return uvm = uvm < 0 ? uvm_open() : uvm;
}

ACTION(client, 0, "[STEP...]")
{
	client = rm_client_new();
	return then(rm_share_with_all(client), args);
}

static uint32_t instance_of(uint32_t minor)
{
	uint32_t info[8] = { 0x100 * (minor + 1) };

	succeeded(rm_control(client, 0x205, info, sizeof(info)), "GPU id");
	return info[2];
}

/* A client with the device 100 and its subdevice 101. */
ACTION(on, 1, "MINOR [STEP...]")
{
	client = rm_client_new();
	gpu_open(number(args[0]));
	return then(rm_share_with_all(client)
			    ?: rm_device(client, DEVICE, instance_of(number(args[0])))
			    ?: rm_alloc(client, DEVICE, SUBDEVICE, CLASS_SUBDEVICE, NULL),
		    args + 1);
}

/* Writes the client's handle for another process to name. */
ACTION(publish, 1, "FILE [STEP...]")
{
	return then(result_of(dprintf(creat(args[0], 0666), "%u\n", client.handle)), args + 1);
}

ACTION(alloc, 3, "ROUTE HANDLE SIZE [STEP...]")
{
	static const char *const names[] = { ROUTES(AS_TEXT) };
	enum route route = 0;

	while (route < ROUTE_COUNT && strcmp(names[route], args[0]) != 0)
		route++;
	succeeded(route < ROUTE_COUNT ? 0 : -EINVAL, args[0]);
	return then(rm_memory(client, route, SUBDEVICE, number(args[1]), number(args[2])),
		    args + 3);
}

/* The driver answers with a status, since the handle is the device's. */
ACTION(failing_alloc, 1, "SIZE [STEP...]")
{
	return then(rm_memory(client, ROUTE_class, DEVICE, DEVICE, number(args[0])) == -EPROTO
			    ? 0
			    : -EDOM,
		    args + 1);
}

/* The driver allocates, and then fails to write its answer. */
ACTION(read_only_alloc, 2, "HANDLE SIZE [STEP...]")
{
	struct rm_memory_params *params =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	params->size = number(args[1]);
	mprotect(params, 4096, PROT_READ);
	return then(rm_alloc(client, DEVICE, number(args[0]), CLASS_VIDEO_MEMORY, params) == -EPROTO
			    ? 0
			    : -EDOM,
		    args + 2);
}

/* The parameters are in a page of a file that the process has mapped and never touched. */
ACTION(unfaulted_alloc, 1, "SIZE")
{
	const struct rm_memory_params params = { .size = number(args[0]) };
	int file = (int)must(memfd_create("params", 0), "memfd");

	must(write(file, &params, sizeof(params)), "write");
	return rm_alloc(client, DEVICE, 1, CLASS_VIDEO_MEMORY,
			mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
}

static atomic_uint next_handle = 1000, granted;

static void *allocate_until_refused(void *size)
{
	while (rm_memory(client, ROUTE_class, DEVICE, next_handle++, *(uint64_t *)size) == 0)
		granted++;
	return NULL;
}

/* Prints how many allocations 16 threads get between them. */
ACTION(stampede, 1, "SIZE")
{
	uint64_t size = number(args[0]);
	pthread_t threads[16];

	for (size_t i = 0; i < 16; i++)
		succeeded(-pthread_create(&threads[i], NULL, allocate_until_refused, &size),
			  "thread");
	for (size_t i = 0; i < 16; i++)
		pthread_join(threads[i], NULL);
	allocate_until_refused(&size);
	printf("%u ", (unsigned int)granted);
	return 0;
}

ACTION(free, 1, "HANDLE [STEP...]")
{
	return then(rm_free(client, number(args[0]) ?: client.handle), args + 1);
}

ACTION(close_client, 0, "[STEP...]")
{
	return then(result_of(close(client.fd)), args);
}

/* In the next three, CLIENT 0 is the session's own. */
ACTION(dup, 3, "HANDLE CLIENT SOURCE [STEP...]")
{
	return then(rm_dup(client, DEVICE, number(args[0]), number(args[1]) ?: client.handle,
			   number(args[2])),
		    args + 3);
}

ACTION(uvm_map, 2, "CLIENT HANDLE [STEP...]")
{
	uint32_t handle = number(args[1]);

	succeeded(uvm_range(uvm_fd(), UVM_BASE(handle), 4096), "range");
	return then(
		uvm_map(uvm, UVM_BASE(handle), 4096, number(args[0]) ?: client.handle, handle, 0),
		args + 2);
}

/* The whole range on one GPU, and part of it on another. */
ACTION(uvm_map_twice, 1, "HANDLE [STEP...]")
{
	uint32_t handle = number(args[0]);

	return then(uvm_range(uvm_fd(), UVM_BASE(handle), 8192) ?: uvm_map(uvm, UVM_BASE(handle), 8192, client.handle, handle, 0) ?: uvm_map(uvm, UVM_BASE(handle), 4096, client.handle, handle, 1), args + 1);
}

ACTION(debugger, 1, "CLIENT")
{
	return rm_alloc(client, DEVICE, 200, 0x83de,
			(uint32_t[3]){ 0, number(args[0]) ?: client.handle, 1 });
}

/* For a driver with no GPU: "ok" if the call reached it, whatever its status. */
ACTION(reaches, 1, "STEP...")
{
	int r = action_run(args);

	return r == -EPROTO ? 0 : r;
}

ACTION(uvm_register, 2, "COMMAND CLIENT")
{
	uint32_t params[14] = {};

	params[number(args[0]) == 37 ? 7 : 5] = number(args[1]);
	return result_of(ioctl(uvm_fd(), number(args[0]), params));
}

ACTION(uvm_hold, 0, "")
{
	uvm_fd();
	return action_run((char *[]){ "hold", NULL });
}

ACTION(uvm_free, 1, "HANDLE [STEP...]")
{
	return then(uvm_free(uvm_fd(), UVM_BASE(number(args[0]))), args + 1);
}

ACTION(managed, 2, "SLOT SIZE [STEP...]")
{
	uint64_t base = UVM_BASE(number(args[0]));
	void *memory = mmap((void *)base, number(args[1]), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_FIXED, uvm_fd(), (off_t)base);

	return then(memory == MAP_FAILED ? -errno : 0, args + 2);
}

ACTION(unmanage, 2, "SLOT SIZE [STEP...]")
{
	return then(result_of(munmap((void *)UVM_BASE(number(args[0])), number(args[1]))),
		    args + 2);
}

ACTION(export, 2, "HANDLE FD [STEP...]")
{
	return then(rm_export(client, number(args[0]), (int)number(args[1])), args + 2);
}

ACTION(import, 2, "HANDLE FD [STEP...]")
{
	return then(rm_import(client, DEVICE, number(args[0]), (int)number(args[1])), args + 2);
}

ACTION(dma_buf, 3, "HANDLE SIZE FD [STEP...]")
{
	return then(descriptor_move(rm_dma_buf(client, number(args[0]), number(args[1])), args[2]),
		    args + 3);
}

ACTION(prepare_map, 2, "HANDLE FD [STEP...]")
{
	return then(rm_map(client, number(args[0]), (int)number(args[1])), args + 2);
}

ACTION(peer_object, 0, "")
{
	return rm_alloc(client, client.handle, 200, 0x503b, NULL);
}

/* Uses a client that another process made on an inherited descriptor. */
ACTION(adopt, 2, "FD CLIENT [STEP...]")
{
	client = (struct rm_client){ (int)number(args[0]), number(args[1]) };
	return then(rm_share_with_all(client), args + 2);
}

ACTION(client_on, 1, "FD [STEP...]")
{
	client = rm_client_on((int)number(args[0]));
	return then(0, args + 1);
}

/* Controls that the driver does not support, each tried TIMES over. */
ACTION(probe, 3, "FIRST COUNT TIMES")
{
	for (unsigned long i = 0; i < number(args[1]) * number(args[2]); i++)
		rm_control(client, number(args[0]) + i % number(args[1]), NULL, 0);
	return 0;
}

/* Controls of the wrong size. */
ACTION(garble, 1, "TIMES")
{
	char zeroes[64] = {};

	for (unsigned long i = number(args[0]); i; i--)
		ioctl(client.fd, RM_REQUEST(ESC_CONTROL, 40),
		      memcpy(zeroes, (uint32_t[3]){ 0, 0, 0x201 }, 12));
	return rm_share_with_all(client);
}
