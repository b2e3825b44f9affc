# shellcheck shell=bash
# guard.tamper, by a tenant that is root. Controls use harmless forms of the same action.

standard_policy 'gpu: {devices: [0]}' </dev/null
mkdir -p "$CGROUPS"/{guard,elsewhere,alice,deny/sub}
daemon=$(guard_pid)
echo "$daemon" >"$CGROUPS/guard/cgroup.procs"
rule=guard.tamper
pins=/sys/fs/bpf/gpuguard

refused 'a signal' $rule signal EPERM try signal "$daemon" 18
answered 'a signal' $rule signal try signal "$daemon" 18
expect 'SIGKILL is denied' deny EPERM $rule denied signal try signal "$daemon" 9
expect 'SIGSTOP by pidfd is denied' deny EPERM $rule denied signal try pidfd_signal "$daemon" 19
as deny try sigio "$daemon" 9 >/dev/null
refused 'ptrace' $rule ptrace EPERM try ptrace "$daemon"
refused 'taking a descriptor' $rule pidfd_getfd EPERM try getfd "$daemon"
refused 'freezing its cgroup' $rule cgroup_write EPERM try write "$CGROUPS/guard/cgroup.freeze" 0
expect 'killing its cgroup is denied' deny EPERM $rule denied cgroup.kill \
	try write "$CGROUPS/guard/cgroup.kill" 1
refused 'its socket' $rule connect EPERM try connect /run/gpuguard/control
refused 'its pinned maps' $rule bpf EPERM try bpf_pinned $pins/state-v1/state
refused 'its policy file' $rule write EPERM try write "$POLICY" ''
refused 'its log' $rule write EPERM try write "$EVENTS" ''
links=("$pins"/links-*/*)
expect 'removing a pin is denied' deny EPERM $rule denied delete try remove "${links[0]}"
expect 'unmounting the pins is denied' deny EPERM $rule denied umount try umount /sys/fs/bpf
mkdir $pins/marker
effect() { [[ ! -e $pins/marker ]]; }
refused 'deleting among the pins' $rule delete EPERM try remove $pins/marker
unset -f effect
matches 'gpuguard off fails' "$(outcome deny gpuguard off)" '*not permitted*'
check 'the pin is still there' test -e "${links[0]}"
same 'the daemon is unharmed' "$(gpuguard status --json | jq -r '[.live, .pid] | @tsv')" $'true\t'"$daemon"

forbidden=(open /dev/nvidia1)
refused 'leaving the cgroup' $rule cgroup_write EPERM try write "$CGROUPS/elsewhere/cgroup.procs" 0
refused 'clone3 elsewhere' $rule cgroup_clone EPERM try clone_into "$CGROUPS/elsewhere" open /
allowed 'moving within the tenant works' deny try write "$CGROUPS/deny/sub/cgroup.procs" 0
allowed 'clone3 within the tenant works' deny try clone_into "$CGROUPS/deny/sub" open /
allowed 'a new cgroup within the tenant works' deny try mkdir "$CGROUPS/deny/new"

exec 7>"$CGROUPS/elsewhere/cgroup.procs"
expect 'a process that gets out keeps its policy' deny EPERM $rule observed cgroup_leave \
	try join 7 "${forbidden[@]}"
expect 'so does its child' deny EPERM gpu.device denied nvidia1 try join 7 fork "${forbidden[@]}"
allowed 'the cgroup that it got into is free' elsewhere try "${forbidden[@]}"
no_strays() { (($(gpuguard status --json | jq .counters.strays) == 0)); }
check 'strays are forgotten when they end' eventually no_strays

expect 'pulling the daemon in is noticed' deny ok $rule observed cgroup_capture \
	try write "$CGROUPS/deny/sub/cgroup.procs" "$daemon"
same 'and undone' "$(<"/proc/$daemon/cgroup")" 0::/guard
refused 'freezing a cgroup that could hold a captive' $rule cgroup_control EPERM \
	try write "$CGROUPS/deny/sub/cgroup.freeze" 0
chown 1000 "$CGROUPS/deny/sub/cgroup.freeze"
refused 'the same as another user' $rule cgroup_control EPERM \
	try as_user 1000 write "$CGROUPS/deny/sub/cgroup.freeze" 0
