/*
 * Sends recorded calls. Each line is "NODE REQUEST ARGUMENT PARAMS", the last two in hex or
 * "-". Pointers are rewritten. Prints how many were sent, and fails at the
 * first that the guard refuses.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "rm.h"
#include "try.h"

static void unhex(const char *text, unsigned char *bytes, size_t size)
{
	memset(bytes, 0, size);
	for (size_t i = 0; text && i < size && text[2 * i] && text[2 * i + 1]; i++)
		bytes[i] = strtoul((char[3]){ text[2 * i], text[2 * i + 1] }, NULL, 16);
}

static int node_fd(const char *path)
{
	static int control, uvm, gpu;
	int *fd = strstr(path, "uvm") ? &uvm : strstr(path, "ctl") ? &control : &gpu;

	return *fd = *fd ?: device_open(path);
}

ACTION(replay, 1, "FILE")
{
	static _Alignas(8) unsigned char argument[16384], params[16384];
	struct rm_alloc *alloc = (struct rm_alloc *)argument;
	FILE *file = fopen(args[0], "r");
	char *line = NULL;
	size_t size, sent = 0;

	must(file ? 0 : -1, args[0]);
	for (; getline(&line, &size, file) > 0; sent++) {
		const char *node = strtok(line, " ");
		unsigned long request = number(strtok(NULL, " "));
		unsigned int escape = strstr(node, "uvm") ? 0xff : _IOC_NR(request);

		unhex(strtok(NULL, " "), argument, sizeof(argument));
		unhex(strtok(NULL, " \n"), params, sizeof(params));
		if (escape == 0xc9)
			*(int *)argument = node_fd("/dev/nvidiactl");
		if ((escape == ESC_ALLOC || escape == ESC_CONTROL) && alloc->params)
			alloc->params = params;
		if (escape == 0x27)
			((void **)argument)[3] = mmap(NULL, ((size_t *)argument)[4] + 1, PROT_READ,
						      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (ioctl(node_fd(node), request, argument) < 0 &&
		    (errno == EPERM || errno == ENOMEM || errno == EFAULT))
			return -errno;
	}
	printf("%zu ", sent);
	return 0;
}
