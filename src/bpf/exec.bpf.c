/* process.exec and process.fileless. */
#include "bpf/name.h"
#include "bpf/path.h"
#include "bpf/respond.h"

static __noinline bool exec_refuse(tenancy_t actor, __u64 file, enum event_op op)
{
	struct violation violation = op <= OP_EXEC_INTERPRETER
					     ? VIOLATION(actor, CHECK_EXEC, .op = op)
					     : VIOLATION(actor, CHECK_FILELESS, .op = op);

	violation_set_path(&violation,
			   __builtin_preserve_access_index(&((struct file *)file)->f_path));
	return violation_respond(&violation);
}

/* Returns OP_COUNT for an ordinary file. */
static __always_inline enum event_op fileless_kind(tenancy_t actor, struct file *file)
{
	struct dentry *dentry = file->f_path.dentry;
	struct inode *inode = file->f_inode;

	/* A memfd and a System V segment are in no folder. */
	if (dentry->d_parent == dentry)
		return inode->i_nlink ? OP_COUNT : OP_EXEC_MEMFD;
	if (!inode->i_nlink)
		return OP_EXEC_DELETED;
	if (inode->i_sb->s_magic == TMPFS_MAGIC &&
	    path_is_listed((__u64)READ(file, f_path.dentry), (__u64)READ(file, f_path.mnt),
			   NODE_IN_BANK(tenancy_bank(actor), NODE_SHARED_MEMORY)))
		return OP_EXEC_SHM;
	return OP_COUNT;
}

/*
 * A listed name is allowed wherever it leads, since images link their programs freely. A listed
 * tree goes by where the file really is, so that a link in it lets nothing else in.
 */
static __always_inline bool exec_is_listed(tenancy_t actor, struct linux_binprm *bprm)
{
	__u32 node = tenant_config(actor)->exec_node;

	return path_is_listed((__u64)READ(bprm, file, f_path.dentry),
			      (__u64)READ(bprm, file, f_path.mnt), node) ||
	       name_find(node + 1, (__u64)READ(bprm, interp), NULL);
}

/* Runs for a script, and again for each interpreter that it leads to. */
HOOK_AS("", bprm_check_security, security_bprm_check)
{
	struct linux_binprm *bprm = args[0];
	tenancy_t actor = tenant_current();
	enum event_op op;
	__u64 file;

	if (!tenancy_slot(actor))
		return false;
	file = (__u64)READ(bprm, file);

	if (tenant_action(actor, CHECK_FILELESS)) {
		op = fileless_kind(actor, bprm->file);
		if (op != OP_COUNT && exec_refuse(actor, file, op))
			return true;
	}

	if (!tenant_action(actor, CHECK_EXEC) || exec_is_listed(actor, bprm))
		return false;
	op = bprm->interp == bprm->filename ? OP_EXEC_UNLISTED : OP_EXEC_INTERPRETER;
	return exec_refuse(actor, file, op);
}
