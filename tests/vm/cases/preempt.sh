# shellcheck shell=bash
# Under preempt=full the guard either holds against many threads, or says that it does not.

preempt=/sys/kernel/debug/sched/preempt
hammer() {
	same "16 threads never open the GPU $1" "$(as deny try repeat 40000 16 open /dev/nvidia1)" '0 40000 ok'
	same "nor send a forbidden escape $1" \
		"$(as deny try repeat 40000 16 ioctl 7 0xc00c46d1 7<>/dev/nvidiactl)" '0 40000 ok'
	same "and the control always does $1" "$(as free try repeat 2000 16 open /dev/nvidia1)" '2000 0 ok'
}

standard_policy 'gpu: {devices: [0]}' </dev/null
[[ $ATTACH == lsm ]] || hammer 'with voluntary preemption'
echo full >$preempt
if [[ $ATTACH == lsm ]]; then
	hammer 'with full preemption'
	check 'status stays live' gpuguard status
else
	same 'status stops claiming to enforce' "$(gpuguard status --json | jq -c '[.live, .enforcing]')" \
		'[false,false]'
	gpuguard off >/dev/null
	matches 'run says why it cannot enforce, and exits 1' "$(gpuguard run --policy "$POLICY" 2>&1; echo $?)" \
		'*preemption is full*Add bpf to lsm=*1'
	check 'and leaves no pin' test ! -e /sys/fs/bpf/gpuguard
fi
echo voluntary >$preempt
