#include <sys/wait.h>

#include "check.h"

static long long used(void)
{
	return counter("gpu.0.bytes");
}

static void check_discovery(void)
{
	int ctl = open("/dev/nvidiactl", O_RDWR);
	uint32_t client = 0, device = 0, params[14] = { 1 };
	BLOCK(cards, 72 * 32);

	expect("CARD_INFO", plain_escape(ctl, 0xc8, cards, sizeof(cards)), 0);
	expect("CARD_INFO lists two GPUs", cards[0] + cards[72] + cards[144], 2);
	expect("CARD_INFO gives the minor", U32(cards, 72 + 56), 1);

	uint32_t info[8] = { U32(cards, 72 + 16) };
	rm_alloc(ctl, 0, 0, &client, 0x41, NULL);
	rm_control(ctl, client, client, 0x205, info, sizeof(info));
	expect("control 0x205 gives the instance", info[2], 1);
	expect("the last control is recorded", counter("last.control"), 0x205);
	expect("a device needs its node open", rm_alloc(ctl, client, client, &device, 0x80, params),
	       0x1b);
	close(ctl);
}

static void check_accounting(void)
{
	struct session first = session_open(0), second = session_open(1);
	long long calls = counter("escape.0x2b");

	expect("79 GiB fit", video_alloc(&first, 1, 79 * GIB), 0);
	expect("calls are counted", counter("escape.0x2b") - calls, 1);
	expect("the last class is recorded", counter("last.class"), 0x40);
	expect("2 GiB more do not fit", video_alloc(&first, 2, 2 * GIB), 0x51);
	expect("a size that wraps does not fit", video_alloc(&first, 2, -1ULL), 0x51);
	expect("a handle is used once", video_alloc(&first, 1, MIB), 0x19);
	expect("failures charge nothing", used(), 79 * GIB);
	video_alloc(&second, 1, 80 * GIB);
	expect("each GPU has its own memory", counter("gpu.1.bytes"), 80 * GIB);

	rm_free(first.ctl, first.client, first.device);
	expect("a free takes the subtree", used(), 0);
	close(second.ctl);
	expect("a registered file keeps the client", counter("gpu.1.bytes"), 80 * GIB);
	close(second.gpu);
	expect("the last close frees the client", counter("gpu.1.bytes"), 0);
	session_close(&first);
}

static long heap(const struct session *session, char *block, uint32_t function)
{
	memcpy(block, (uint32_t[]){ session->client, session->device, function }, 12);
	return escape(session->ctl, 0x4a, block, 184, 20);
}

static void check_heap(void)
{
	static _Alignas(4096) char pages[8192];
	struct session session = session_open(0);
	BLOCK(sized, 184);
	BLOCK(ranged, 184);
	BLOCK(tiled, 184);
	BLOCK(host, 184);
	BLOCK(virtual, 184);
	BLOCK(pinned, 184);
	BLOCK(memory, 56);

	U64(sized, 88) = GIB - 1;
	heap(&session, sized, 2);
	expect("heap function 2 returns the granted size", U64(sized, 88), GIB);
	U64(ranged, 80) = 2 * GIB;
	heap(&session, ranged, 14);
	U32(tiled, 56) = U32(tiled, 60) = 65536;
	heap(&session, tiled, 6);
	expect("heap functions 2, 14 and 6 charge", used(), 7 * GIB);
	expect("heap function 3 frees", heap(&session, sized, 3), 0);

	U64(host, 88) = U64(virtual, 88) = GIB;
	U32(host, 56) = 1 << 25;
	U32(virtual, 52) = 0x80000;
	expect("host memory", heap(&session, host, 2), 0);
	expect("address space", heap(&session, virtual, 2), 0);
	U64(pinned, 64) = (uintptr_t)pages;
	U64(pinned, 72) = sizeof(pages) - 1;
	expect("the caller's pages", heap(&session, pinned, 27), 0);

	memcpy(memory, (uint32_t[]){ session.client, session.device, 0, 0x40 }, 16);
	escape(session.gpu, 0x27, memory, 56, 40);
	expect("ALLOC_MEMORY of class 0x40 gives the heap's size", U64(memory, 32), 80 * GIB - 1);
	U32(memory, 12) = 0x3e;
	U64(memory, 32) = MIB - 1;
	expect("ALLOC_MEMORY of host memory", escape(session.gpu, 0x27, memory, 56, 40), 0);
	expect("only device memory is charged", used(), 6 * GIB);
	session_close(&session);
}

static volatile char *map(const struct session *session, uint32_t memory, uint64_t offset)
{
	int fd = open("/dev/nvidia0", O_RDWR);
	BLOCK(block, 56);

	memcpy(block, (uint32_t[]){ session->client, session->device, memory }, 12);
	U64(block, 16) = offset;
	U64(block, 24) = GIB;
	U32(block, 48) = fd;
	escape(session->ctl, 0x4e, block, 56, 40);
	void *address = mmap(NULL, GIB, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	return address;
}

static void check_mapping(void)
{
	struct session session = session_open(0);

	video_alloc(&session, 1, 64 * GIB);
	volatile char *low = map(&session, 1, 40 * GIB), *high = map(&session, 1, 40 * GIB + MIB);

	expect("a mapping must lie inside the memory", map(&session, 1, 64 * GIB) == MAP_FAILED, 1);
	expect("device memory is mapped", low != MAP_FAILED && high != MAP_FAILED, 1);
	if (low != MAP_FAILED && high != MAP_FAILED) {
		low[MIB] = 42;
		expect("two mappings share their pages", high[0], 42);
	}
	session_close(&session);
	expect("a mapping keeps no charge", used(), 0);
	munmap((void *)low, GIB);
	munmap((void *)high, GIB);
}

static long duplicate(const struct session *to, const struct session *from, uint32_t handle)
{
	uint32_t block[7] = { to->client, to->device, 0, from->client, handle };

	return escape(to->ctl, 0x34, block, sizeof(block), 24);
}

static long duplicate_in_child(const struct session *from, uint32_t handle)
{
	int status = -1;

	if (fork() == 0) {
		struct session child = session_open(0);

		_exit(duplicate(&child, from, handle));
	}
	wait(&status);
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

static void check_sharing(void)
{
	struct session owner = session_open(0), taker = session_open(0);

	video_alloc(&owner, 1, GIB);
	expect("another process may not duplicate", duplicate_in_child(&owner, 1), 0x1b);
	uint32_t share[6] = { owner.client, 1, 0, 1, 1 };
	expect("SHARE", escape(owner.ctl, 0x35, share, sizeof(share), 20), 0);
	expect("another process may duplicate what is shared", duplicate_in_child(&owner, 1), 0);

	video_alloc(&owner, 2, 2 * GIB);
	expect("the same process may duplicate", duplicate(&taker, &owner, 2), 0);

	int carrier = open("/dev/nvidiactl", O_RDWR);
	uint32_t export[6] = { 1, owner.device, owner.device, 3, carrier };
	uint32_t import[5] = { carrier, 1, taker.device, taker.device, 9 };
	video_alloc(&owner, 3, 4 * GIB);
	expect("export to a file",
	       rm_control(owner.ctl, owner.client, owner.client, 0x3d05, export, sizeof(export)),
	       0);

	BLOCK(dma_buf, 2600);
	U32(dma_buf, 4) = owner.client;
	U32(dma_buf, 8) = U32(dma_buf, 12) = U32(dma_buf, 32) = 1;
	expect("dma-buf export is unsupported", escape(owner.gpu, 0xd9, dma_buf, 2600, 2592), 0x56);

	int uvm = open("/dev/nvidia-uvm", O_RDWR);
	uint64_t initialize[2] = { 0 }, range[3] = { 64 * GIB, 8 * GIB };
	BLOCK(external, 1200);
	video_alloc(&owner, 4, 8 * GIB);
	uvm_command(uvm, 0x30000001, initialize, 8);
	uvm_command(uvm, 73, range, 16);
	memcpy(external, range, 16);
	memcpy(external + 1184, (uint32_t[]){ owner.ctl, owner.client, 4 }, 12);
	expect("UVM maps an allocation", uvm_command(uvm, 33, external, 1196), 0);
	expect("UVM commands are counted", counter("uvm.33"), 1);

	session_close(&owner);
	expect("duplicates, exports and UVM keep memory", used(), 14 * GIB);
	uvm_command(uvm, 34, range, 16);
	expect("UVM FREE releases it", used(), 6 * GIB);
	expect("import from a file",
	       rm_control(taker.ctl, taker.client, taker.client, 0x3d06, import, sizeof(import)),
	       0);
	close(carrier);
	expect("an import keeps memory", used(), 6 * GIB);
	session_close(&taker);
	close(uvm);
}

void check_devices(void)
{
	check_discovery();
	check_accounting();
	check_heap();
	check_mapping();
	check_sharing();
	expect("nothing is left", used() + counter("clients") + counter("objects"), 0);
}
