/*
 * Tells the daemon the identities that the hooks will compare. stat() cannot: btrfs and overlayfs
 * report other device numbers, and it has no inode generation.
 */
#include "bpf/cgroup.h"
#include "bpf/owner.h"

SEC("syscall")
int identify(struct identify_request *request)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct file *file = current_file(request->fd);
	struct inode *inode = READ(file, f_inode);

	request->process = task_process_id(task);
	request->file.ino = READ(inode, i_ino);
	request->file.dev = READ(inode, i_sb, s_dev);
	request->file.generation = READ(inode, i_generation);
	return 0;
}

/* The boundary that a cgroup's processes are in, for a descriptor of its folder. */
SEC("syscall")
int identify_boundary(struct boundary_request *request)
{
	struct file *folder = current_file(request->fd);
	__u64 cgroup = folder_cgroup(READ(folder, f_inode));
	struct boundary boundary = {};

	boundary_of(cgroup, tenant_of_cgroup(cgroup, live_bank), &boundary);
	request->boundary.container = boundary.container;
	request->boundary.serial = boundary.serial;
	request->boundary.tenant = boundary.tenant;
	return 0;
}

/* Where the kernel tracks call depth, a call enters through padding before its target. */
#define CALL_THUNK_SIZE 15

/* An x86 call is one opcode byte and a displacement. An earlier probe leaves an int3 for the first.
 */
static long stop_at_call(__u32 index, void *context)
{
	const struct call_search *search = context;
	__u64 address = search->start + index, code = read_word((void *)address);

	return ((__u8)code == 0xe8 || (__u8)code == 0xcc) &&
	       (__u32)(search->target - address - X86_CALL_SIZE - (code >> 8)) <= CALL_THUNK_SIZE;
}

/* Returns the offset of the first call to the target, or the size if there is none. */
SEC("syscall")
int identify_call(struct call_search *request)
{
	struct call_search search = { request->start, request->size, request->target };

	return (int)bpf_loop(search.size + 1, stop_at_call, &search, 0) - 1;
}
