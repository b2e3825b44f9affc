# shellcheck shell=bash
# Other driver versions, a driver reload, and probes that cannot be placed.

pose_as() { printf %s "$1" | tee /sys/module/nvidia{,_uvm}/parameters/pose_as >/dev/null; }
mapped=(try on 0 alloc class 1 1G uvm_map 0 1 free 1)
standard_policy 'gpu: {devices: [0, 1], memory: 1Gi}' <<'EOT'
- {name: tinygrad, match: {cgroup: /tinygrad}, gpu: {groups: [graphics]}, rules: {gpu.code: off}}
EOT

for version in 550.54.14 570.211.01 595.45.04; do
	pose_as $version
	expect "$version: a UVM mapping keeps memory charged" deny ENOMEM gpu.quota denied gpu_allocate \
		"${mapped[@]}" alloc class 2 4K
	allowed "$version: until it is freed" deny "${mapped[@]}" uvm_free 1 alloc class 2 1G
done

if [[ -s tinygrad.calls ]]; then
	pose_as 570.211.01
	events_mark
	same "tinygrad's calls replay" "$(as tinygrad try replay tinygrad.calls)" '200 ok'
	events_settle
	same 'with no event' "$(events_new)" ''
	same 'but not without the group that they need' "$(as deny try replay tinygrad.calls)" EPERM
else
	echo "# skipped: ../shared has no recording of tinygrad's calls"
fi

pose_as 610.43.02
matches 'status says that a newer driver is not known' "$(gpuguard status)" \
	'*nvidia 610.43.02 is outside the versions*(not enforced)*'
expect 'there, a quota only audits' deny ok gpu.quota audited gpu_allocate try on 0 alloc class 1 2G
expect 'so does an unknown control' deny ok gpu.ioctl audited gpu_command try control 0x12340001
expect 'and an unknown escape reaches the driver' deny EINVAL gpu.ioctl audited gpu_command \
	try ioctl /dev/nvidiactl 0xc00446f0
refused 'there, a forbidden escape' gpu.ioctl gpu_command EPERM try ioctl /dev/nvidiactl 0xc00c46d1

lab-driver unload
echo 2 >/proc/sys/kernel/kptr_restrict
lab-driver load
matches 'status says why probes cannot be placed' "$(gpuguard status)" \
	'*nvidia is not probed, so gpu.race is off*kptr_restrict*(not enforced)*'
allowed 'and honest work goes on' deny try on 0 alloc class 1 1G free 1 alloc class 1 1G

lab-driver unload
echo 0 >/proc/sys/kernel/kptr_restrict
lab-driver load
events_settle
expect 'a reloaded driver is probed again' deny ENOMEM gpu.quota denied gpu_allocate "${mapped[@]}" alloc class 2 4K
