# shellcheck shell=bash
# Pods from saved identities, with no API server: their boundaries, and the kubelet's GPUs.

gpuguard off >/dev/null
uid() { echo "0000000$1-aaaa-bbbb-cccc-dddddddddddd"; }
identity() {
	local uid
	uid=$(uid "$1")
	echo "\"${uid//-/}\":{\"uid\":\"$uid\",\"name\":\"pod$1\",\"namespace\":\"$2\",\"labels\":{}}"
}
container=$(printf 'c%.0s' {1..64})
pod() { echo "kubepods/burstable/pod$(uid "$1")/${2-$container}"; }
grant() {
	echo "{\"Data\":{\"PodDeviceEntries\":[{\"PodUID\":\"$(uid 1)\",\"ResourceName\":\"nvidia.com/gpu\",
		\"DeviceIDs\":{\"0\":[\"${2-}GPU-00000000-0000-4000-8000-00000000000$1${3-}::2\"]}}]}}" >/tmp/checkpoint
	mv /tmp/checkpoint /var/lib/kubelet/device-plugins/kubelet_internal_checkpoint
}
mkdir -p /var/lib/gpuguard /var/lib/kubelet/device-plugins
echo "{\"version\":1,\"data\":{\"pods\":{$(identity 1 team-a),$(identity 2 team-a),$(identity 3 kube-system),$(identity 4 other)}}}" \
	>/var/lib/gpuguard/pods.json
grant 1
policy <<'EOT'
version: 1
mode: enforce
tenants:
- {name: system, match: {namespace: kube-system}, profile: infrastructure}
- {name: team, match: {namespace: "team-*"}}
EOT

# in_pod NAME OUTPUT TENANT RULE VERDICT TEXT CGROUP COMMAND...
in_pod() { alerted "${@:1:6}" as "${@:7}"; }
in_pod "a pod has its namespace's tenant" EPERM team privilege.escalation denied \
	"\"pod\":{\"uid\":\"$(uid 1)\",\"name\":\"pod1\",\"namespace\":\"team-a\"}" "$(pod 1)" try bpf_map
slice=kubepods-besteffort-pod$(uid 2 | tr - _).slice
in_pod "also under systemd's names, with its container" EPERM team privilege.escalation denied "\"id\":\"$container\"" \
	"kubepods.slice/kubepods-besteffort.slice/$slice/cri-containerd-$container.scope" try bpf_map
quietly 'an infrastructure pod has its privileges' as "$(pod 3)" try bpf_map
in_pod 'one that matches nothing has the default' EPERM containers privilege.escalation denied pod4 "$(pod 4)" try bpf_map
in_pod 'an unknown one is only audited for its privileges' ok unidentified privilege.escalation audited "$(uid 5)" "$(pod 5)" try bpf_map

same "it may look at the host's namespaces, as a CNI does, which a tenant's pod may not" \
	"$(outcome "$(pod 5)" try open /proc/1/ns/mnt)/$(outcome "$(pod 1)" try open /proc/1/ns/mnt)" ok/EACCES

spawn "$(pod 1)" try hold
quietly "a pod's containers share a boundary" as "$(pod 1 sidecar)" try vm_read "$SPAWNED"
in_pod 'two pods of a tenant do not' EPERM team process.snoop denied pod2 "$(pod 2)" try vm_read "$SPAWNED"
in_pod 'nor does an unknown one' EPERM unidentified process.snoop denied process_vm_readv "$(pod 5)" try vm_read "$SPAWNED"
kill "$SPAWNED"

quietly 'a pod opens the GPU that the kubelet gave it' as "$(pod 1)" try open /dev/nvidia1
in_pod 'and no other' EPERM team gpu.device denied nvidia0 "$(pod 1)" try open /dev/nvidia0
in_pod 'one with no allocation opens none' EPERM team gpu.device denied nvidia1 "$(pod 2)" try open /dev/nvidia1
grant 0
check 'a new allocation is followed' eventually as "$(pod 1)" try open /dev/nvidia0

# The simulated driver has no MIG: its table is a file here, and an open that the guard lets by ends in the driver.
mkdir -p /tmp/driver/nvidia{,-caps}
cp -r /proc/driver/nvidia/gpus /tmp/driver/nvidia/
printf '%s\n' 'gpu0/gi1/access 12' 'gpu0/gi1/ci1/access 14' 'gpu0/gi2/access 21' >/tmp/driver/nvidia-caps/mig-minors
mount --bind /tmp/driver /proc/driver
read -r major _ < <(grep ' nvidia-caps$' /proc/devices)
for minor in 14 21; do mknod /dev/cap$minor c "$major" $minor; done
unguarded=$(outcome "$(pod 3)" try open /dev/cap21)
check "an infrastructure pod is not refused a MIG instance's node" test "$unguarded" != EPERM
in_pod 'a pod that was not given the instance is' EPERM team gpu.device denied gpu_open "$(pod 1)" try open /dev/cap14
grant 0 MIG- /1/1
has_instance() { [[ $(outcome "$(pod 1)" try open /dev/cap14) == "$unguarded" ]]; }
check 'until the kubelet gives it' eventually has_instance
in_pod 'and then no other instance' EPERM team gpu.device denied gpu_open "$(pod 1)" try open /dev/cap21
umount /proc/driver

gpuguard off >/dev/null
rm -r /var/lib/gpuguard /var/lib/kubelet
