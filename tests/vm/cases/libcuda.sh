# shellcheck shell=bash
# The probes in NVIDIA's real libcuda, and an event queue of its real unified memory driver.

# The lab turns it off for speed, but probes must hold wherever a library is mapped.
echo 2 >/proc/sys/kernel/randomize_va_space

standard_policy 'gpu: {memory_events: true}'
eventually monitor_is_idle
matches "the host's libcuda is probed from the start" "$(gpuguard status)" '*Library: */libcuda.so.1, with [1-9][0-9] probes*'
raises 'a load through cuGetProcAddress names the kernels' deny gpu.code observed '"scale"' \
	as deny cudacall libcuda.so.1 load cuModuleLoadData "$SAMPLES/sample.fatbin"
raises 'and the variant of a function that it resolves to is probed' deny gpu.code observed gpu_context \
	as deny cudacall libcuda.so.1 call cuCtxCreate

# Two containers of an image with a libcuda of its own, in a layer.
modprobe overlay
mkdir -p /run/image/{layer/opt,merged,upper,work}
cp -L /usr/lib/x86_64-linux-gnu/libcuda.so.1 /run/image/layer/opt/
mount -t tmpfs root /run/image/merged
mkdir -p /run/image/merged/{opt,usr}
ln -s usr/lib usr/lib64 /run/image/merged/
ROOTFS=/run/image/merged
MOUNTS="$(volume /usr /usr)$(volume /run/image/opt /opt)"
RUNTIME=crun
image() {
	mkdir -p /run/image/opt
	mount -t overlay -o lowerdir=/run/image/layer/opt,upperdir=/run/image/upper,workdir=/run/image/work,index=off overlay /run/image/opt
}
image
container_start first cudacall /opt/libcuda.so.1 await /never
check "a container's own libcuda is probed" eventually bash -c 'gpuguard status | grep -q "Library: /opt/libcuda.so.1, with [1-9]"'
container_remove first
check 'which does not keep its file system mounted' umount /run/image/opt
image
raises "the next container's short life is not missed" containers gpu.code observed '"scale"' \
	container second cudacall /opt/libcuda.so.1 embedded cuLibraryLoadData
matches 'and the event has its id' "$(events_new)" '*"container":{"id":"second"*'

queues() { [[ $(gpuguard status --json | jq .monitor.uvm_queues) == "$1" ]]; }
spawn deny try uvm_hold
check 'a UVM event queue is opened' eventually queues 1
kill "$SPAWNED"
check 'and closed with its process' eventually queues 0

# The tools of `make test-gpu`, as far as they go with no GPU.
RECORDER_DRIVER=535261 RECORDER_FILE=/tmp/trace LD_PRELOAD=$SAMPLES/recorder.so cuinit >/dev/null
check "a recording of cuInit is within the compute group" judge 535.261.03 compute </tmp/trace
matches 'and not within another' "$(judge 535.261.03 video </tmp/trace)" '*refused: escape*'
