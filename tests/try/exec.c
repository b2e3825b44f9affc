/* Ways to run a program. The program is try again, so "ok" is printed by what was run. */
#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "try.h"

/* The harmless effect that shows that something ran. */
ACTION(mark, 1, "FILE [STEP...]")
{
	return then(result_of(creat(args[0], 0666)), args + 1);
}

ACTION(exec, 1, "PROGRAM [ARG...]")
{
	return result_of(execv(args[0], args));
}

static int copy_of(const char *program, int fd)
{
	int self = (int)must(open(program, O_RDONLY), program);
	char path[32];

	must(fd, "create the copy");
	while (must(sendfile(fd, self, NULL, 1 << 30), "copy"))
		;

	/* A file that is open for writing cannot be run. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	self = (int)must(open(path, O_RDONLY), "reopen");
	close(fd);
	return self;
}

ACTION(exec_memfd, 1, "ACTION...")
{
	return result_of(
		fexecve(copy_of("/proc/self/exe", memfd_create("payload", 0)), args - 1, environ));
}

/* As runc and the NVIDIA hooks do it, under runc's label. */
ACTION(exec_copy, 1, "PROGRAM [ARG...]")
{
	return result_of(fexecve(copy_of(args[0], memfd_create("runc_cloned:/proc/self/exe", 0)),
				 args, environ));
}

ACTION(exec_deleted, 2, "PATH ACTION...")
{
	int fd = copy_of("/proc/self/exe", creat(args[0], 0755));

	must(unlink(args[0]), "unlink");
	return result_of(fexecve(fd, args, environ));
}

ACTION(as_user, 2, "ID ACTION...")
{
	unsigned int id = number(args[0]);

	must(setgroups(0, NULL), "setgroups");
	must(setresgid(id, id, id), "setresgid");
	must(setresuid(id, id, id), "setresuid");
	return action_run(args + 1);
}
