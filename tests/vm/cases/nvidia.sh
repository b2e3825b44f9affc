# shellcheck shell=bash
# NVIDIA's real driver and libraries. With no GPU both programs fail, after real driver calls.

bare_cuda=$(cuinit)
bare_smi=$(nvidia-smi 2>&1)
standard_policy </dev/null

events_mark
same 'cuInit answers as it does unguarded' "$(as deny strace -o /tmp/cuda -fe ioctl cuinit)" "$bare_cuda"
same 'so does nvidia-smi' "$(as deny strace -o /tmp/smi -fe ioctl nvidia-smi 2>&1)" "$bare_smi"
check 'cuInit reached the driver' test "$(grep -c '0x46, .* = 0$' /tmp/cuda)" -ge 10
check 'nvidia-smi reached the driver' test "$(grep -c '0x46, .* = 0$' /tmp/smi)" -ge 5
events_settle
same 'neither raised an event' "$(events_new)" ''

refused 'a forbidden escape under every type byte' gpu.ioctl gpu_command EPERM try any_type 0x28 20
refused 'XFER_CMD' gpu.ioctl gpu_command EPERM try xfer
refused 'a 32-bit caller' gpu.ioctl gpu_compat EPERM try compat
refused 'register operations' gpu.ioctl gpu_command EPERM try control 0x20800122
refused 'a UVM tools command' gpu.ioctl gpu_command EPERM try ioctl /dev/nvidia-uvm 62

same 'both modules are probed' "$(gpuguard status --json | jq -c '[.drivers[].probed]')" '[true,true]'
spawn alice try client publish /tmp/alice.client hold && alice=$SPAWNED
spawn deny try client publish /tmp/deny.client hold
eventually test -s /tmp/alice.client -a -s /tmp/deny.client
refused "duplicating from another's client" gpu.share gpu_client EPERM try client reaches dup 1 "$(</tmp/alice.client)" 1
refused "mapping from it in UVM" gpu.share gpu_client EPERM try client reaches uvm_map "$(</tmp/alice.client)" 1
allowed "duplicating from the tenant's own reaches the driver" deny try client reaches dup 1 "$(</tmp/deny.client)" 1
kill "$alice" "$SPAWNED"

standard_policy 'gpu: {memory: 1Gi, managed: 64Mi}' </dev/null
refused 'managed memory past its limit' gpu.quota gpu_allocate ENOMEM try managed 1 64M managed 2 2M
allowed 'unmapping part of it gives that back' deny try managed 1 64M unmanage 1 16M managed 2 16M
nvml_failed() { [[ $(gpuguard status --json | jq -r .nvml) == failed ]]; }
check 'the real NVML is tried, and its failure is shown' eventually nvml_failed
