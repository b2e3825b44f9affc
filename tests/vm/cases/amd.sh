# shellcheck shell=bash
# AMD GPUs, on the simulated amdgpu.

standard_policy 'gpu: {devices: [0], memory: 1Gi, pinned: 64Mi}' </dev/null
lab-driver amd
same 'the driver is probed once it loads' "$(gpuguard status --json | jq '.drivers[] | select(.module == "amdgpu").probed')" true
on=(try amd 0 0)
vram=1 gtt=2 gem_vram=4

allowed 'its own GPU works' deny "${on[@]}" kfd_alloc $vram 1G
refused "another's render node" gpu.device gpu_open EPERM try open /dev/dri/renderD129
refused "another's GPU through KFD" gpu.device gpu_use EPERM try amd 0 1
refused "another's GPU's events" gpu.device gpu_use EPERM try request /dev/kfd 0xc0084b1f 0x1001 0
refused 'a card node' gpu.device gpu_use EPERM try request /dev/dri/card0 0xc0406400 0 0

undo() { before=$(</sys/module/amdgpu/parameters/calls); }
effect() { [[ $(</sys/module/amdgpu/parameters/calls) != "$before" ]]; }
undo
refused 'a KFD debugger, under another type byte' gpu.ioctl gpu_command EPERM try request /dev/kfd 0xc0205a26 0 0
refused 'a global name for a buffer' gpu.ioctl gpu_command EPERM try request /dev/dri/renderD128 0xc008640a 0 0
unset -f effect undo

refused 'more than the quota' gpu.quota gpu_allocate ENOMEM "${on[@]}" kfd_alloc $vram 2G
check 'the event names the GPU and the fraction' grep -q '"device":"renderD128".*"percent":1}' "$EVENTS"
refused 'more, by way of the render node' gpu.quota gpu_allocate ENOMEM \
	"${on[@]}" kfd_alloc $vram 1G gem_create $gem_vram 4K
refused 'more pinned memory' gpu.quota gpu_allocate ENOMEM "${on[@]}" kfd_alloc $gtt 64M gem_create $gtt 4K
allowed 'a free gives it back' deny "${on[@]}" kfd_alloc $vram 1G kfd_free gem_create $gem_vram 1G gem_close kfd_alloc $vram 1G
exported=("${on[@]}" kfd_alloc "$vram" 1G kfd_export 30 kfd_free)
expect 'a dma-buf keeps it charged' deny ENOMEM gpu.quota denied gpu_allocate "${exported[@]}" kfd_alloc $vram 4K
expect 'until it is closed, and its export is reported' deny ok gpu.dma audited EXPORT_DMABUF \
	"${exported[@]}" close 30 kfd_alloc $vram 1G

spawn alice "${on[@]}" kfd_alloc $vram 3M kfd_export 30 serve 30 /tmp/amd.socket
eventually test -e /tmp/amd.socket
same "the ledger has the driver's count" \
	"$(gpuguard status --json | jq '[.tenants[].gpu.usage[].used] | add'),0" "$(</sys/module/amdgpu/parameters/used)"
refused "another's buffer over a socket" gpu.share gpu_receive EPERM try receive /tmp/amd.socket 30
allowed 'its own imports' alice try receive /tmp/amd.socket 30 amd 0 0 kfd_import 30
for route in kfd_import prime_import; do
	events_mark
	same "$route of an inherited one is denied" \
		"$(try receive /tmp/amd.socket 30 clone_into "$CGROUPS/deny" amd 0 0 $route 30)" EPERM
	check 'and reported' eventually event_exists deny gpu.share denied gpu_descriptor
	same 'and works without the rule' \
		"$(try receive /tmp/amd.socket 30 clone_into "$CGROUPS/free" amd 0 0 $route 30)" ok
done
kill "$SPAWNED"
eventually rmmod amdgpu 2>/dev/null
