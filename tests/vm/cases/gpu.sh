# shellcheck shell=bash
# gpu.device and gpu.ioctl. The simulated driver's counters show what reached it.

standard_policy 'gpu: {devices: [0]}' <<'EOT'
- {name: granted, match: {cgroup: /granted}, gpu: {groups: [profiling], commands: [NV_ESC_STATUS_CODE]}}
- {name: training, match: {cgroup: /training}, profile: training}
EOT
same 'the attach mode fits the boot' "$(gpuguard status --json | jq -r .attach)" "$ATTACH"

allowed 'its own GPU opens' deny try open /dev/nvidia0
counting open.1
refused "another's GPU" gpu.device gpu_open EPERM try open /dev/nvidia1
answered "another's GPU" gpu.device gpu_open try open /dev/nvidia1
mknod /tmp/innocent c 195 1
refused 'that GPU under another name' gpu.device gpu_open EPERM try open /tmp/innocent
counting escape.0xd7
refused 'an inherited descriptor of it' gpu.device gpu_use EPERM try ioctl 7 0xc23046d7 7<>/dev/nvidia1
allowed 'NUMA_INFO on its own GPU works' deny try ioctl /dev/nvidia0 0xc23046d7

status_code=(try ioctl /dev/nvidiactl 0xc00c46d1)
counting escape.0xd1
refused 'a forbidden escape' gpu.ioctl gpu_command EPERM "${status_code[@]}"
answered 'a forbidden escape' gpu.ioctl gpu_command "${status_code[@]}"
refused 'that escape under every type byte' gpu.ioctl gpu_command EPERM try any_type 0xd1 12
check 'the event names the command' grep -q '"command":"NV_ESC_STATUS_CODE"' "$EVENTS"
allowed 'gpu.commands allows it' granted "${status_code[@]}"
counting escape.0xd3
refused 'XFER_CMD' gpu.ioctl gpu_command EPERM try xfer
counting escape.0x2b
refused 'a 32-bit caller' gpu.ioctl gpu_compat EPERM try compat

allowed 'a compute control works' deny try control 0x201
allowed 'a firmware control works' deny try control 0x20808159
counting escape.0x2a
refused 'register operations' gpu.ioctl gpu_command EPERM try control 0x20800122
refused 'an unknown control' gpu.ioctl gpu_command EPERM try control 0x12340001
if [[ $ATTACH == lsm ]]; then
	refused 'a control in an untouched page' gpu.ioctl gpu_command EPERM try control_unfaulted 0x20800122
	allowed 'an honest control in an untouched page works' deny try control_unfaulted 0x201
else
	refused 'a control in an untouched page' gpu.ioctl gpu_unreadable EPERM try control_unfaulted 0x20800122
fi

allowed 'a debugger object, which CUDA needs, works' deny try class 0x83de
effect() { [[ $(sim_counter last.class) == 0xb2cc ]]; }
refused 'a profiler object' gpu.ioctl gpu_command EPERM try class 0xb2cc
allowed 'the profiling group allows it' granted try class 0xb2cc
allowed 'so does the training profile' training try class 0xb2cc

# The driver gets another dynamic major than before.
major=$(stat -c %t /dev/nvidia-uvm)
lab-driver unload
modprobe uio
lab-driver load
check 'the UVM major has changed' test "$major" != "$(stat -c %t /dev/nvidia-uvm)"
allowed 'UVM initialises' deny try ioctl /dev/nvidia-uvm 0x30000001
counting uvm.62
refused 'a UVM tools command on a driver loaded later' gpu.ioctl gpu_command EPERM \
	try ioctl /dev/nvidia-uvm 62
