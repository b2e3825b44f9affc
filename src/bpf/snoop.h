/* process.snoop, for the hooks that live in other files. */
#pragma once

#include "bpf/guard.h"

/* Judges an open for writing of a file in procfs. Returns nonzero to refuse it. */
int snoop_proc_write(__u32 actor, __u64 file);
