#include "check.h"

static void check_dispatch(int ctl)
{
	BLOCK(block, 48);
	BLOCK(xfer, 16);

	U32(block, 12) = 0x41;
	expect("type and direction bits are ignored", ioctl(ctl, _IOC(0, 'Z', 0x2b, 32), block), 0);
	expect("a client gets a handle from the driver", U32(block, 8) >> 20, 0xc1d);

	memset(block, 0, sizeof(block));
	U32(xfer, 0) = 0x2b;
	U32(xfer, 4) = 48;
	U64(xfer, 8) = (uintptr_t)block;
	expect("XFER_CMD is accepted", plain_escape(ctl, 0xd3, xfer, 16), 0);
	expect("XFER_CMD runs the inner escape", U32(block, 8) >> 20, 0xc1d);
	expect("class 0 is rewritten to 0x41", U32(block, 12), 0x41);
	U32(xfer, 4) = 16385;
	expect("XFER_CMD has a size limit", plain_escape(ctl, 0xd3, xfer, 16), -EINVAL);

	expect("a wrong size is EINVAL", plain_escape(ctl, 0x2b, block, 40), -EINVAL);
	expect("an unknown escape is EINVAL", plain_escape(ctl, 0x5c, block, 16), -EINVAL);
	expect("a bad pointer is EFAULT", plain_escape(ctl, 0x2b, NULL, 32), -EFAULT);

	BLOCK(numa, 560);
	expect("the wrong node is EINVAL", plain_escape(ctl, 0xd7, numa, 560), -EINVAL);
	expect("mmap needs MAP_MEMORY first",
	       mmap(NULL, 4096, PROT_READ, MAP_SHARED, ctl, 0) == MAP_FAILED ? errno : 0, EINVAL);
}

static void check_version(int ctl)
{
	BLOCK(block, 72);

	memcpy(block + 8, "535.1", sizeof("535.1"));
	U32(block, 0) = '1';
	expect("a relaxed version check passes", plain_escape(ctl, 0xd2, block, 72), 0);
	U32(block, 0) = 0;
	expect("a strict version check fails", plain_escape(ctl, 0xd2, block, 72), -EINVAL);
	expect("a failed check names the version", strcmp(block + 8, "535.261.03"), 0);
	expect("the right version passes", plain_escape(ctl, 0xd2, block, 72), 0);
}

static void check_clients(int ctl)
{
	int other = open("/dev/nvidiactl", O_RDWR);
	uint32_t client = 0, handle = 0, ids[32];

	expect("a client is made", rm_alloc(ctl, 0, 0, &client, 0x41, NULL), 0);
	expect("an unknown class", rm_alloc(ctl, client, client, &handle, 0x1234, NULL), 0x22);
	expect("a control", rm_control(ctl, client, client, 0x201, ids, sizeof(ids)), 0);
	expect("an unknown control", rm_control(ctl, client, client, 0x7f7f, ids, 4), 0x56);
	expect("a control of the wrong size", rm_control(ctl, client, client, 0x201, ids, 4), 0x1f);
	expect("a control with a bad pointer",
	       rm_control(ctl, client, client, 0x201, (void *)8, sizeof(ids)), 0x1e);
	expect("a control on no object", rm_control(ctl, client, 5, 0x201, ids, sizeof(ids)), 0x57);
	expect("a free of no object succeeds", rm_free(ctl, client, 5), 0);

	expect("another file cannot use the client",
	       rm_control(other, client, client, 0x201, ids, sizeof(ids)), 0x23);
	expect("a file cannot register to itself", plain_escape(ctl, 0xc9, &ctl, 4), -EINVAL);
	expect("REGISTER_FD", plain_escape(other, 0xc9, &ctl, 4), 0);
	expect("a registered file can use the client",
	       rm_control(other, client, client, 0x201, ids, sizeof(ids)), 0);
	expect("a client is freed", rm_free(ctl, client, client), 0);
	expect("a freed client is gone", rm_control(ctl, client, client, 0x201, ids, sizeof(ids)),
	       0x23);
	close(other);
}

static void check_uvm(void)
{
	int uvm = open("/dev/nvidia-uvm", O_RDWR), both = PROT_READ | PROT_WRITE;
	uint64_t range[3] = { 64 * GIB, 2 * MIB }, initialize[2] = { 0 };
	off_t base = 128 * GIB;

	expect("UVM refuses commands before INITIALIZE", uvm_command(uvm, 73, range, 16), 0x16);
	expect("UVM INITIALIZE", uvm_command(uvm, 0x30000001, initialize, 8), 0);
	expect("an unknown UVM command is EINVAL", uvm_command(uvm, 200, range, 16), -EINVAL);
	expect("a UVM range is made", uvm_command(uvm, 73, range, 16), 0);
	expect("UVM ranges cannot overlap", uvm_command(uvm, 73, range, 16), 0x68);
	expect("a UVM range is freed", uvm_command(uvm, 34, range, 16), 0);
	expect("a UVM range is freed only once", uvm_command(uvm, 34, range, 16), 0x1e);

	expect("managed memory needs offset = address",
	       mmap((void *)base, MIB, both, MAP_SHARED, uvm, 0) == MAP_FAILED ? errno : 0, EINVAL);
	volatile char *managed = mmap((void *)base, 2 * MIB, both, MAP_SHARED, uvm, base);
	expect("managed memory is mapped", (intptr_t)managed, base);
	if (managed != MAP_FAILED) {
		managed[MIB] = 7;
		munmap((void *)managed, MIB);
		expect("managed memory holds data", managed[MIB], 7);
		munmap((void *)managed, 2 * MIB);
	}
	close(uvm);
}

void check_common(void)
{
	int ctl = open("/dev/nvidiactl", O_RDWR);

	check_dispatch(ctl);
	check_version(ctl);
	check_clients(ctl);
	check_uvm();
	close(ctl);
}
