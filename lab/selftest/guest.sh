#!/bin/bash
# Checks the guest and its GPU driver from the inside. lab/selftest/run starts it.
# shellcheck source-path=SCRIPTDIR disable=SC2317 # functions are called through check
source ./tap.sh

on_path() {
	local tool
	for tool; do
		type -P "$tool" || return
	done
}

mounted() {
	grep -q "^[^ ]* $1 $2 rw" /proc/mounts
}

run_container() {
	mkdir -p /srv/bundle/rootfs/bin && cd /srv/bundle || return
	cp /bin/busybox rootfs/bin/ && runc spec || return
	jq '.process.terminal = false | .process.args = ["/bin/busybox", "echo", "inside"]' \
		config.json >new.json && mv new.json config.json
	same "$(runc run selftest)" inside
}

node_is() {
	same "$(stat -c '%Hr:%Lr %a' "/dev/$1")" "$2 666"
}

reload_driver() {
	lab-driver unload && [[ ! -e /dev/nvidiactl && ! -e /sys/module/nvidia ]] &&
		lab-driver load && : <>/dev/nvidiactl <>/dev/nvidia-uvm
}

real_programs_reach_driver() {
	strace -fe trace=ioctl nvidia-smi 2>&1 | grep -q '0x46, 0x2b, .* = 0'
}

kernel_is_quiet() {
	! dmesg | grep -E 'WARNING:|BUG:|Call Trace'
}

check 'tools are on PATH' on_path bash busybox runc jq sudo strace unshare setpriv setcap \
	setfattr modprobe ps awk find lab-driver
check 'the root is a writable ext4' mounted / ext4
check 'cgroup v2 is mounted' mounted /sys/fs/cgroup cgroup2
check 'bpffs is mounted' mounted /sys/fs/bpf bpf
check 'the kernel has BTF' test -s /sys/kernel/btf/vmlinux
check 'BPF is an active LSM' grep -qw bpf /sys/kernel/security/lsm
check 'the only network is loopback' same "$(echo /sys/class/net/*)" /sys/class/net/lo
check 'loopback is up' busybox ping -c 1 127.0.0.1
check 'sudo reaches nobody' same "$(sudo -u nobody id -u)" 65534
check 'modules load' modprobe -a overlay fuse loop binfmt_misc
check 'runc runs a container' run_container

uvm_major=$(awk '$2 == "nvidia-uvm" { print $1 }' /proc/devices)
check 'the driver has major 195' grep -qx '195 nvidia-frontend' /proc/devices
check '/dev/nvidiactl' node_is nvidiactl 195:255
check '/dev/nvidia0' node_is nvidia0 195:0
check '/dev/nvidia1' node_is nvidia1 195:1
check '/dev/nvidia-uvm' node_is nvidia-uvm "$uvm_major:0"
check '/dev/nvidia-uvm-tools' node_is nvidia-uvm-tools "$uvm_major:1"
check 'the driver gives its version' grep -q \
	'^NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  535.261.03  ' \
	/proc/driver/nvidia/version
./check-driver || failures=$((failures + 1))
if [[ ! -e /proc/driver/nvidia/sim ]]; then
	check 'nvidia-smi reaches the driver' real_programs_reach_driver
fi
check 'the driver can be reloaded' reload_driver
check 'the kernel logged no warning' kernel_is_quiet
finish
