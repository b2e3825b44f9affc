/* Whether the attached programs really deny. Loading and attaching prove nothing. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "kernel/internal.h"

/* The signal hook refuses the daemon's null signal to itself, which the kernel never would. */
bool health_denial_works(void)
{
	return kill(getpid(), 0) < 0 && errno == EPERM;
}

/* Only saves a doomed attempt: securityfs may be hidden, and then the probe decides. */
bool health_lsm_is_inactive(void)
{
	char list[512];

	return file_read_at(AT_FDCWD, "/sys/kernel/security/lsm", list, sizeof(list)) == 0 &&
	       !strstr(list, "bpf");
}

/* Through a mount of our own, attached nowhere, if the host has none. */
static int debugfs_read(const char *path, char *text, size_t size)
{
	cleanup_close int dir = open("/sys/kernel/debug", O_PATH | O_CLOEXEC);
	cleanup_close int context = -EBADF, mount = -EBADF;

	if (dir >= 0 && file_read_at(dir, path, text, size) == 0)
		return 0;
	context = fsopen("debugfs", FSOPEN_CLOEXEC);
	if (context < 0 || fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -errno;
	mount = fsmount(context, FSMOUNT_CLOEXEC, 0);
	return mount < 0 ? -errno : file_read_at(mount, path, text, size);
}

/* The name of the preemption model, or NULL if the kernel does not tell. */
static const char *preemption_model(char *text, size_t size)
{
	struct utsname system;
	char *model = NULL;

	if (uname(&system) < 0)
		return NULL;
	if (!strstr(system.version, "PREEMPT"))
		return "voluntary";
	if (!strstr(system.version, "PREEMPT_DYNAMIC"))
		return "full";

	/* "none (voluntary) full". Where debugfs is locked down, nobody can have changed it. */
	if (debugfs_read("sched/preempt", text, size) == 0 && (model = strchr(text, '(')))
		return strtok(model, "()");
	if (file_read_at(AT_FDCWD, "/proc/cmdline", text, size) < 0)
		return NULL;
	for (char *word = strtok(text, " \n"); word; word = strtok(NULL, " \n"))
		if (strncmp(word, "preempt=", 8) == 0)
			model = word + 8;
	return model;
}

/* The kernel skips an fmod_ret program while a preempted task is inside it on the same CPU. */
int health_check_preemption(struct error *error)
{
	char text[4096];
	const char *model = preemption_model(text, sizeof(text));

	if (model && (strcmp(model, "none") == 0 || strcmp(model, "voluntary") == 0))
		return 0;
	return error_set(
		error, -EOPNOTSUPP,
		"kernel preemption is %s, and a preemptible kernel skips fmod_ret programs under load",
		model ?: "unknown");
}

static __u64 program_misses(const struct bpf_program *program)
{
	struct bpf_prog_info info = {};
	__u32 size = sizeof(info);

	if (bpf_program__autoload(program))
		bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size);
	return info.recursion_misses;
}

/* These refuse nothing. A miss costs some table an entry. */
static bool program_is_probe(const struct bpf_program *program)
{
	return strncmp(bpf_program__name(program), "probe_", 6) == 0;
}

uint64_t kernel_probes_missed(const struct kernel *kernel)
{
	struct bpf_program *program;
	uint64_t misses = 0;

	bpf_object__for_each_program(program, kernel->bpf->obj)
		misses += program_is_probe(program) ? program_misses(program) : 0;
	return misses;
}

int kernel_check_health(const struct kernel *kernel, struct error *error)
{
	struct bpf_program *program;

	if (!health_denial_works())
		return error_set(error, -EIO, "the denial probe was not denied");

	bpf_object__for_each_program(program, kernel->bpf->obj) {
		__u64 misses = program_is_probe(program) ? 0 : program_misses(program);

		if (misses)
			return error_set(
				error, -EIO,
				"the kernel has skipped %s %llu times, each time allowing the call",
				bpf_program__section_name(program), misses);
	}
	return kernel->mode == ATTACH_FMOD_RET ? health_check_preemption(error) : 0;
}
