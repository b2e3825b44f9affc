/* Takes from a process everything that a parser does not need. */
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <seccomp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "code/hash.h"

#define NOBODY 65534

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

static const int allowed[] = {
	SCMP_SYS(read),
	SCMP_SYS(pread64),
	SCMP_SYS(write),
	SCMP_SYS(writev),
	SCMP_SYS(close),
	SCMP_SYS(brk),
	SCMP_SYS(mremap),
	SCMP_SYS(munmap),
	SCMP_SYS(exit),
	SCMP_SYS(exit_group),
	SCMP_SYS(restart_syscall),
	/* The demangler's timer. */
	SCMP_SYS(clock_gettime),
	SCMP_SYS(setitimer),
	SCMP_SYS(rt_sigaction),
	SCMP_SYS(rt_sigprocmask),
	SCMP_SYS(rt_sigreturn),
	/* pthread_once() wakes its waiters even if there are none, and aborts if it cannot. */
	SCMP_SYS(futex),
};

/* On first use OpenSSL opens its configuration and providers, and jansson /dev/urandom. */
static int warm_libraries(struct error *error)
{
	struct source nothing = source_of_bytes("", 0);
	char hash[CODE_HASH_TEXT];

	json_object_seed(0);
	return hash_source(&nothing, hash, error);
}

/* A blocked signal is inherited, and would switch the demangler's timer off. */
static void unblock_timers(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGVTALRM);
	sigaddset(&set, SIGXCPU);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
}

static int lower_limit(int resource, rlim_t soft, rlim_t hard)
{
	struct rlimit limit;

	if (getrlimit(resource, &limit) < 0)
		return -1;
	limit.rlim_cur = MIN(limit.rlim_cur, soft);
	limit.rlim_max = MIN(limit.rlim_max, hard);
	return setrlimit(resource, &limit);
}

static int limit_resources(struct error *error)
{
	rlim_t memory = CODE_MEMORY_MAX;
	char pages[128];

	/* On top of what is mapped already, which in a fork of the daemon is not the parser's. */
	if (file_read_at(AT_FDCWD, "/proc/self/statm", pages, sizeof(pages)) == 0)
		memory += strtoull(pages, NULL, 10) * getpagesize();
	if (lower_limit(RLIMIT_AS, memory, memory) < 0 || lower_limit(RLIMIT_CORE, 0, 0) < 0 ||
	    lower_limit(RLIMIT_CPU, CODE_CPU_SECONDS, CODE_CPU_SECONDS + 1) < 0)
		return error_set(error, -errno, "cannot limit the parser's resources: %m");
	return 0;
}

static int drop_privileges(struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	if ((getuid() == 0 || geteuid() == 0) &&
	    (setgroups(0, NULL) < 0 || setresgid(NOBODY, NOBODY, NOBODY) < 0 ||
	     setresuid(NOBODY, NOBODY, NOBODY) < 0))
		return error_set(error, -errno, "cannot give up root for user %d: %m", NOBODY);
	/* Capabilities outlast the change of user under securebits, and others than root have them.
	 */
	if (syscall(SYS_capset, &header, none) < 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
		return error_set(error, -errno, "cannot drop the parser's privileges: %m");
	return 0;
}

/* Refuses rather than kills, because libc tries calls such as fstat() that it can do without. */
static int filter_calls(struct error *error)
{
	CLEANUP(seccomp_releasep) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	const struct scmp_arg_cmp data = SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, 0);
	const struct scmp_arg_cmp no_file =
		SCMP_A3(SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, MAP_ANONYMOUS);
	int r = filter ? 0 : -ENOMEM;

	for (size_t i = 0; r == 0 && i < ARRAY_SIZE(allowed); i++)
		r = seccomp_rule_add(filter, SCMP_ACT_ALLOW, allowed[i], 0);
	r = r ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 2, data, no_file);
	r = r ?: seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(mprotect), 1, data);
	r = r ?: seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	r = r ?: seccomp_load(filter);
	return r < 0 ? error_set(error, r, "cannot filter the parser's system calls: %m") : 0;
}

int code_confine(struct error *error)
{
	int r;

	unblock_timers();
	if ((r = warm_libraries(error)) < 0 || (r = limit_resources(error)) < 0 ||
	    (r = drop_privileges(error)) < 0)
		return r;
	return filter_calls(error);
}
