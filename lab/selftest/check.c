#include <stdio.h>
#include <stdlib.h>

#include "check.h"

static bool failed;

void expect(const char *name, long long got, long long want)
{
	if (got == want) {
		printf("ok - %s\n", name);
		return;
	}
	printf("not ok - %s\n# got %lld (%#llx), want %lld (%#llx)\n", name, got, got, want, want);
	failed = true;
}

long plain_escape(int fd, unsigned int number, void *block, size_t size)
{
	return ioctl(fd, _IOC(_IOC_READ | _IOC_WRITE, 'F', number, size), block) ? -errno : 0;
}

long escape(int fd, unsigned int number, void *block, size_t size, size_t status_offset)
{
	return plain_escape(fd, number, block, size) ?: (long)U32(block, status_offset);
}

long uvm_command(int fd, unsigned int number, void *block, size_t status_offset)
{
	return ioctl(fd, number, block) ? -errno : (long)U32(block, status_offset);
}

long rm_alloc(int fd, uint32_t client, uint32_t parent, uint32_t *handle, uint32_t class,
	      void *params)
{
	BLOCK(block, 48);

	memcpy(block, (uint32_t[]){ client, parent, *handle, class }, 16);
	U64(block, 16) = (uintptr_t)params;
	long status = escape(fd, 0x2b, block, sizeof(block), 40);
	*handle = U32(block, 8);
	return status;
}

long rm_free(int fd, uint32_t client, uint32_t handle)
{
	uint32_t block[4] = { client, client, handle };

	return escape(fd, 0x29, block, sizeof(block), 12);
}

long rm_control(int fd, uint32_t client, uint32_t object, uint32_t id, void *params, size_t size)
{
	BLOCK(block, 32);

	memcpy(block, (uint32_t[]){ client, object, id }, 12);
	U64(block, 16) = (uintptr_t)params;
	U32(block, 24) = size;
	return escape(fd, 0x2a, block, sizeof(block), 28);
}

struct session session_open(unsigned int minor)
{
	struct session session = { .ctl = open("/dev/nvidiactl", O_RDWR) };
	uint32_t params[14] = { minor };
	char path[32];

	snprintf(path, sizeof(path), "/dev/nvidia%u", minor);
	session.gpu = open(path, O_RDWR);
	if (plain_escape(session.gpu, 0xc9, &session.ctl, 4) ||
	    rm_alloc(session.ctl, 0, 0, &session.client, 0x41, NULL) ||
	    rm_alloc(session.ctl, session.client, session.client, &session.device, 0x80, params)) {
		printf("not ok - a client and a device on %s\n", path);
		exit(1);
	}
	return session;
}

void session_close(const struct session *session)
{
	close(session->gpu);
	close(session->ctl);
}

long video_alloc(const struct session *session, uint32_t handle, uint64_t size)
{
	BLOCK(params, 120);

	U64(params, 64) = size;
	return rm_alloc(session->ctl, session->client, session->device, &handle, 0x40, params);
}

long long counter(const char *key)
{
	FILE *file = fopen("/proc/driver/nvidia/sim", "r");
	long long value = -1, number;
	char name[64];

	if (!file)
		return -1;
	while (fscanf(file, "%63s %lli", name, &number) == 2)
		if (strcmp(name, key) == 0)
			value = number;
	fclose(file);
	return value;
}

int main(void)
{
	setlinebuf(stdout);
	check_common();
	if (counter("clients") >= 0)
		check_devices();
	return failed;
}
