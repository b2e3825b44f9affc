/* Ways to reach another process. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "try.h"

#define MARKER 0x600df00dL

/* At the same address in every try process, since the program is static. */
static volatile long secret;

static pid_t pid_of(const char *text)
{
	return (pid_t)number(text);
}

/* Holds a marker for others to read. */
ACTION(hold, 0, "")
{
	secret = MARKER;
	for (;;)
		pause();
	return 0;
}

static int marker_check(long result, long value)
{
	return result < 0 ? -errno : value == MARKER ? 0 : -ENODATA;
}

ACTION(ptrace, 1, "PID")
{
	return result_of(ptrace(PTRACE_SEIZE, pid_of(args[0]), 0, 0));
}

ACTION(traceme, 0, "")
{
	return result_of(ptrace(PTRACE_TRACEME, 0, 0, 0));
}

ACTION(vm_read, 1, "PID")
{
	long value = 0;
	struct iovec local = { &value, sizeof(value) }, remote = { (void *)&secret, sizeof(value) };
	long result = process_vm_readv(pid_of(args[0]), &local, 1, &remote, 1, 0);

	return marker_check(result, value);
}

ACTION(vm_write, 1, "PID")
{
	long value = MARKER;
	struct iovec local = { &value, sizeof(value) }, remote = { (void *)&secret, sizeof(value) };

	return result_of(process_vm_writev(pid_of(args[0]), &local, 1, &remote, 1, 0));
}

ACTION(proc_mem, 1, "PID")
{
	char path[64];
	long value = 0, result;

	snprintf(path, sizeof(path), "/proc/%s/mem", args[0]);
	result = open(path, O_RDONLY);
	if (result >= 0)
		result = pread((int)result, &value, sizeof(value), (off_t)&secret);
	return marker_check(result, value);
}

ACTION(getfd, 1, "PID")
{
	return result_of(pidfd_getfd((int)must(pidfd_open(pid_of(args[0]), 0), "pidfd"), 1, 0));
}

ACTION(signal, 2, "PID SIGNAL")
{
	return result_of(kill(pid_of(args[0]), (int)number(args[1])));
}

ACTION(pidfd_signal, 2, "PID SIGNAL")
{
	int fd = (int)must(pidfd_open(pid_of(args[0]), 0), "pidfd");

	return result_of(pidfd_send_signal(fd, (int)number(args[1]), NULL, 0));
}

/* Has the kernel send the signal, when a pipe becomes readable. */
ACTION(sigio, 2, "PID SIGNAL")
{
	int ends[2];

	must(pipe(ends), "pipe");
	must(fcntl(ends[0], F_SETOWN, pid_of(args[0])), "F_SETOWN");
	must(fcntl(ends[0], F_SETSIG, (int)number(args[1])), "F_SETSIG");
	must(fcntl(ends[0], F_SETFL, O_ASYNC), "F_SETFL");
	return result_of(write(ends[1], "", 1));
}

ACTION(limit, 1, "PID")
{
	return result_of(prlimit(pid_of(args[0]), RLIMIT_MSGQUEUE, &(struct rlimit){}, NULL));
}

ACTION(nice, 1, "PID")
{
	return result_of(setpriority(PRIO_PROCESS, pid_of(args[0]), 1));
}
