# shellcheck shell=bash
# Pods of one container, under crun. /run/pods/NAMESPACE/NAME leads to the folder that kubelet.py fills.

# So that a pattern names a pod.
cd /run/pods || exit

pod_start() {
	local dir=/run/pods/$1
	rm -f "$dir"/{pid,exit}
	(
		crun run --bundle "$dir/" --pid-file "$dir/pid" "$(<"$dir/id")"
		echo $? >"$dir/exit"
	) >>"/var/log/pods/${1/\//_}" 2>&1 </dev/null &
	until [[ -s $dir/pid || -s $dir/exit ]]; do sleep 0.05; done
}

# pod_stop POD: as the kubelet does, with SIGKILL after a grace period.
pod_stop() {
	local dir=/run/pods/$1 tenths
	[[ -e $dir/pid && ! -e $dir/exit ]] || return 0
	kill "$(<"$dir/pid")"
	for ((tenths = $(<"$dir/grace") * 10; tenths > 0; tenths--)); do
		[[ ! -e $dir/exit ]] || return 0
		sleep 0.1
	done
	kill -KILL "$(<"$dir/pid")"
	until [[ -e $dir/exit ]]; do sleep 0.05; done
}

pod_remove() {
	local dir=/run/pods/$1
	pod_stop "$1"
	rmdir "$(<"$dir/cgroup")"
	umount -q "$dir"/volumes/kubernetes.io~local-volume/*
	rm -rf --one-file-system "$(realpath "$dir")" "$dir"
}

# pod_exec [OPTION] POD COMMAND...
pod_exec() {
	local options=()
	[[ $1 != -* ]] || { options=("$1") && shift; }
	crun exec "${options[@]}" "$(<"/run/pods/$1/id")" "${@:2}"
}

pod_log() { cat "/var/log/pods/${1/\//_}"; }
pod_is_frozen() { grep -q 'frozen 1' "$(<"/run/pods/$1/cgroup")/$(<"/run/pods/$1/id")/cgroup.events"; }

# What a reboot leaves: the disk, and no container, cgroup or pin.
node_reboot() {
	local pod
	for pod in */*; do pod_stop "$pod"; done
	gpuguard off && find /sys/fs/cgroup/kubepods -depth -type d -delete && rm -rf /run/gpuguard
}

pins() { if [[ -e /sys/fs/bpf/gpuguard ]]; then echo pinned; else echo none; fi; }
