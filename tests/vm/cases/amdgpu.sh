# shellcheck shell=bash
# The kernel's real amdgpu, with no GPU.

standard_policy </dev/null
modprobe amdgpu
same 'its probes can be placed' "$(gpuguard status --json | jq '.drivers[] | select(.module == "amdgpu").probed')" true
