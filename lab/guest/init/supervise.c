#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "init.h"

pid_t spawn(char *const argv[], int out, int err)
{
	pid_t pid = MUST(fork());
	sigset_t none;

	if (pid > 0)
		return pid;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	setsid();
	dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(err, STDERR_FILENO);
	execvp(argv[0], argv);
	perror(argv[0]);
	_exit(127);
}

/* Copies only what the pipe holds now, so that a writer that never stops cannot keep us here. */
static void relay(int pipe, int port)
{
	static char buffer[65536];
	int pending;

	MUST(ioctl(pipe, FIONREAD, &pending));
	while (pending > 0) {
		ssize_t size = MUST(read(pipe, buffer, sizeof(buffer)));

		for (ssize_t done = 0; done < size;)
			done += MUST(write(port, buffer + done, size - done));
		pending -= size;
	}
}

/* Process 1 inherits every orphan, so this reaps more than the one child. */
static bool reap(int signals, pid_t child, int *ret_status)
{
	struct signalfd_siginfo info;
	pid_t pid;

	MUST(read(signals, &info, sizeof(info)));
	while ((pid = waitpid(-1, ret_status, WNOHANG)) > 0)
		if (pid == child)
			return true;
	return false;
}

/*
 * The program writes to pipes because a port can be open only once, which would break
 * /dev/stdout. Their write ends stay open here too: the end is the child's exit, never EOF.
 */
int supervise(char *const argv[], int out_port, int err_port)
{
	int out[2], err[2], status = 0;
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGCHLD);
	MUST(sigprocmask(SIG_BLOCK, &mask, NULL));
	int signals = MUST(signalfd(-1, &mask, SFD_CLOEXEC));
	MUST(pipe2(out, O_CLOEXEC));
	MUST(pipe2(err, O_CLOEXEC));

	pid_t child = spawn(argv, out[1], err[1]);
	struct pollfd fds[] = {
		{ .fd = signals, .events = POLLIN },
		{ .fd = out[0], .events = POLLIN },
		{ .fd = err[0], .events = POLLIN },
	};

	for (bool ended = false; !ended;) {
		if (poll(fds, ARRAY_SIZE(fds), -1) < 0)
			continue;
		ended = fds[0].revents && reap(signals, child, &status);
		relay(out[0], out_port);
		relay(err[0], err_port);
	}
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
