/* Tells the kernel on which ports a vLLM server is set to publish. */
#include <fcntl.h>

#include "gpu/vllm.h"
#include "monitor/internal.h"

#define ARGUMENTS_MAX 16384
#define ANCESTORS_READ 3

static void command_read(const struct process *process, uint32_t pid)
{
	char path[32], arguments[ARGUMENTS_MAX + 1];
	cleanup_close int fd = -EBADF;
	uint16_t ports[VLLM_PORTS_MAX];
	ssize_t len;

	snprintf(path, sizeof(path), "/proc/%u/cmdline", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	len = read(fd, arguments, ARGUMENTS_MAX);
	if (len <= 0)
		return;
	arguments[len] = '\0';
	for (size_t i = vllm_event_ports(arguments, len, ports); i-- > 0;)
		kernel_kv_port_add(process->monitor->kernel, process->record.cgroup_id, ports[i]);
}

/* The engine opens the GPU long before it binds. The options are on its parent's command line. */
void server_find_ports(const struct process *process)
{
	command_read(process, process->pid);
	for (int i = 0; i < ANCESTORS_READ && process->record.ancestors[i].pid; i++)
		command_read(process, process->record.ancestors[i].pid);
}
