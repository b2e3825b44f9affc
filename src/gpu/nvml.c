#include "gpu/nvml.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>

#include "base/cleanup.h"

#define LIBRARY "libnvidia-ml.so.1"
#define PROCESSES_MAX 4096
#define TIMEOUT_S 60
#define NOT_AVAILABLE (~0ULL)

struct process_info {
	unsigned int pid;
	unsigned long long bytes;
	unsigned int gpu_instance, compute_instance;
};

typedef int list_function(void *device, unsigned int *count, struct process_info *processes);
typedef int report_function(void *library, void *device, unsigned int minor);

/* A process that both computes and draws is in both lists, with the same figure. */
static int uses_report(void *library, void *device, unsigned int minor)
{
	static struct process_info processes[2 * PROCESSES_MAX];
	list_function *compute = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2");
	list_function *graphics = dlsym(library, "nvmlDeviceGetGraphicsRunningProcesses_v2");
	unsigned int computing = PROCESSES_MAX, drawing = PROCESSES_MAX;

	if (!compute || compute(device, &computing, processes) != 0)
		return -EIO;
	if (!graphics || graphics(device, &drawing, processes + computing) != 0)
		drawing = 0;

	for (unsigned int i = 0; i < computing + drawing; i++) {
		const struct nvml_use use = { minor, processes[i].pid, processes[i].bytes };
		bool skip = use.bytes == NOT_AVAILABLE;

		for (unsigned int j = 0; i >= computing && j < computing; j++)
			skip |= processes[j].pid == use.pid;
		if (!skip && write(STDOUT_FILENO, &use, sizeof(use)) < 0)
			return -errno;
	}
	return 0;
}

static int names_report(void *library, void *device, unsigned int minor)
{
	int (*get_uuid)(void *, char *, unsigned int) = dlsym(library, "nvmlDeviceGetUUID");
	int (*get_max)(void *, unsigned int *) = dlsym(library, "nvmlDeviceGetMaxMigDeviceCount");
	int (*get_mig)(void *, unsigned int, void **) =
		dlsym(library, "nvmlDeviceGetMigDeviceHandleByIndex");
	int (*get_gi)(void *, int32_t *) = dlsym(library, "nvmlDeviceGetGpuInstanceId");
	int (*get_ci)(void *, int32_t *) = dlsym(library, "nvmlDeviceGetComputeInstanceId");
	struct nvml_name name = { "", (int32_t)minor, -1, -1 };
	unsigned int slots;
	void *mig;

	if (!get_uuid || get_uuid(device, name.uuid, sizeof(name.uuid)) != 0 ||
	    write(STDOUT_FILENO, &name, sizeof(name)) < 0)
		return -EIO;
	if (!get_max || !get_mig || !get_gi || !get_ci || get_max(device, &slots) != 0)
		return 0;

	/* An empty slot can come before a used one. */
	for (unsigned int i = 0; i < slots; i++)
		if (get_mig(device, i, &mig) == 0 &&
		    get_uuid(mig, name.uuid, sizeof(name.uuid)) == 0 &&
		    get_gi(mig, &name.gpu_instance) == 0 &&
		    get_ci(mig, &name.compute_instance) == 0 &&
		    write(STDOUT_FILENO, &name, sizeof(name)) < 0)
			return -errno;
	return 0;
}

/* The GPU Operator and GKE install the driver outside the host's library path. */
static void *library_open(void)
{
	static const char *const paths[] = {
		LIBRARY,
		"/run/nvidia/driver/usr/lib/x86_64-linux-gnu/" LIBRARY,
		"/run/nvidia/driver/usr/lib/aarch64-linux-gnu/" LIBRARY,
		"/run/nvidia/driver/usr/lib64/" LIBRARY,
		"/home/kubernetes/bin/nvidia/lib64/" LIBRARY,
	};
	void *library = NULL;

	for (size_t i = 0; !library && i < ARRAY_SIZE(paths); i++)
		library = dlopen(paths[i], RTLD_NOW);
	return library;
}

/* One GPU that has fallen off the bus does not spoil the figures of the rest. */
static enum nvml_exit nvml_report(report_function *device_report)
{
	void *library = library_open(), *device;
	int (*init)(void), (*get_count)(unsigned int *), (*get_device)(unsigned int, void **);
	int (*get_minor)(void *, unsigned int *);
	unsigned int count, minor, answered = 0;

	if (!library)
		return NVML_ABSENT;
	init = dlsym(library, "nvmlInit_v2");
	get_count = dlsym(library, "nvmlDeviceGetCount_v2");
	get_device = dlsym(library, "nvmlDeviceGetHandleByIndex_v2");
	get_minor = dlsym(library, "nvmlDeviceGetMinorNumber");
	if (!init || !get_count || !get_device || !get_minor || init() != 0 ||
	    get_count(&count) != 0)
		return NVML_FAILED;
	for (unsigned int i = 0; i < count; i++)
		answered += get_device(i, &device) == 0 && get_minor(device, &minor) == 0 &&
			    device_report(library, device, minor) == 0;
	return answered ? NVML_DONE : NVML_FAILED;
}

static pid_t child_spawn(report_function *device_report, int *ret_fd)
{
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return -errno;
	cleanup_close int reading = ends[0], writing = ends[1];

	pid = fork();
	if (pid < 0)
		return -errno;
	if (pid == 0) {
		/* It must not keep the daemon's lock or its programs alive. */
		dup2(writing, STDOUT_FILENO);
		close_range(STDERR_FILENO + 1, ~0U, 0);
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		alarm(TIMEOUT_S);
		_exit(nvml_report(device_report));
	}
	*ret_fd = TAKE_FD(reading);
	return pid;
}

pid_t nvml_spawn(int *ret_fd)
{
	return child_spawn(uses_report, ret_fd);
}

pid_t nvml_spawn_names(int *ret_fd)
{
	return child_spawn(names_report, ret_fd);
}
