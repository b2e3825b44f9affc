# shellcheck shell=bash
# With the list of LSMs hidden, only the denial probe can tell that LSM programs deny nothing.

gpuguard off >/dev/null
umount /sys/kernel/security
standard_policy 'gpu: {devices: [0]}' </dev/null
same 'the probe chooses the mode' "$(gpuguard status --json | jq -r .attach)" "$ATTACH"
check 'the log says why' grep -q 'attach but deny nothing' "$DAEMON_LOG"
refused "another's GPU" gpu.device gpu_open EPERM try open /dev/nvidia1
