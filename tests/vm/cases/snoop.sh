# shellcheck shell=bash
# process.snoop. A read succeeds only if it returns the marker that the target holds.

standard_policy <<<'- {name: agent, match: {cgroup: /agent}, profile: agent}'
spawn alice try hold && alice=$SPAWNED
spawn deny/sub try hold && own=$SPAWNED
spawn agent try hold && agent=$SPAWNED
spawn . try hold && host=$SPAWNED

for route in ptrace:ptrace:EPERM vm_read:process_vm_readv:EPERM vm_write:process_vm_writev:EPERM \
	proc_mem:proc_mem:EACCES getfd:pidfd_getfd:EPERM; do
	IFS=: read -r action operation errno <<<"$route"
	refused "$action on another tenant" process.snoop "$operation" "$errno" try "$action" "$alice"
	expect "$action on the host is denied" deny "$errno" process.snoop denied '"tenant":"host"' \
		try "$action" "$host"
	allowed "$action within the tenant works" deny try "$action" "$own"
done
answered 'reading memory' process.snoop process_vm_readv try vm_read "$alice"
allowed 'the host reads any tenant' . try vm_read "$alice"
expect 'an agent dies of attaching, even to its own' agent killed process.snoop killed ptrace \
	try ptrace "$agent"

allowed 'a child may ask its parent to trace it' deny try fork traceme
allowed 'ps raises no alert' deny sh -c 'ps auxww | grep -q "try hold" && echo ok'
allowed 'strace works within a tenant' deny strace -o /dev/null try open /
same "another's environment is hidden" "$(outcome deny try open "/proc/$alice/environ")" EACCES
same 'and shown without the rule' "$(outcome free try open "/proc/$alice/environ")" ok

effect() { (($(<"/proc/$alice/oom_score_adj") == 7)); }
refused 'a write under /proc/PID' process.snoop proc_write EPERM try write "/proc/$alice/oom_score_adj" 7
effect() { grep -q 'msgqueue size *0 ' "/proc/$alice/limits"; }
refused 'a limit' process.snoop throttle EPERM try limit "$alice"
effect() { (($(cut -d ' ' -f 19 "/proc/$alice/stat") == 1)); }
refused 'a priority' process.snoop throttle EPERM try nice "$alice"
effect() { sleep 0.2 && ! grep -qs 'State:.S' "/proc/$alice/status"; }
refused 'a signal' process.snoop signal EPERM try signal "$alice" 9
allowed 'a signal within the tenant works' deny try signal "$own" 9
kill "$agent" "$host"
