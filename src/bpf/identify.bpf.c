/*
 * Tells the daemon the identities that the hooks will compare. stat() cannot: btrfs and overlayfs
 * report other device numbers, and it has no inode generation.
 */
#include "bpf/guard.h"

SEC("syscall")
int identify(struct identify_request *request)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct file *file = task_file(task, request->fd);
	struct inode *inode = READ(file, f_inode);

	request->process = task_process_id(task);
	request->file.ino = READ(inode, i_ino);
	request->file.dev = READ(inode, i_sb, s_dev);
	request->file.generation = READ(inode, i_generation);
	return 0;
}
