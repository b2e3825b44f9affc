# shellcheck shell=bash
# gpu.race, on either NVIDIA driver.

standard_policy 'gpu: {memory: 1Gi}' <<'EOT'
- {name: counted, match: {cgroup: /counted}, gpu: {memory: 1Gi}, rules: {gpu.race: audit, gpu.fuzz: off}}
EOT
kinds=(control class)
[[ ! -e /proc/driver/nvidia/sim ]] || kinds+=(size)
[[ $ATTACH != lsm ]] || echo full >/sys/kernel/debug/sched/preempt

for kind in "${kinds[@]}"; do
	# The daemon's own use of BPF maps would make a preemptible kernel skip probes.
	events_mark
	kill -STOP "$(guard_pid)"
	read -r seen result < <(as counted try flip "$kind" 10000)
	kill -CONT "$(guard_pid)"
	echo "# the driver saw the flipped $kind in $seen of 10,000 tries"
	check "the flip of the $kind gets through at times" test "$result" = ok -a "$seen" -ge 10
	all_caught() { (($(events_total '.rule == "gpu.race"') == seen)); }
	check 'and is caught every time' eventually all_caught
	expect 'and kills when enforcing' deny killed gpu.race killed gpu_race try flip "$kind" 100000
done
echo voluntary >/sys/kernel/debug/sched/preempt
