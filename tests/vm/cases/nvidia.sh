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
