# shellcheck shell=bash
# Reconciling with a stand-in for NVML, for a process that is older than the guard.

gpuguard off >/dev/null
mkdir -p /tmp/lib
ln -sf /usr/local/bin/nvml.so /tmp/lib/libnvidia-ml.so.1
spawn deny try on 0 alloc class 1 768M mark /tmp/older await /tmp/go alloc class 2 768M alloc class 3 768M mark /tmp/more hold
eventually test -e /tmp/older
echo "0 $SPAWNED $((768 << 20))" >/run/test/nvml

LD_LIBRARY_PATH=/tmp/lib standard_policy 'gpu: {memory: 1Gi}' </dev/null
deny_uses() {
	[[ $(gpuguard status --json | jq -c '[.nvml, (.tenants[0].gpu.usage[] | .used, .ledger)]') == "$1" ]]
}
check "status has NVML's figure" eventually deny_uses '["reconciled",805306368,0]'
refused 'what fits only by the ledger' gpu.quota gpu_allocate ENOMEM try on 0 alloc class 1 512M
allowed 'what fits by both is granted' deny try on 0 alloc class 1 256M
touch /tmp/go
check 'the older process is not held to a limit on an unknown GPU' eventually test -e /tmp/more

: >/run/test/nvml
kill "$SPAWNED"
check 'its memory is given back when it ends' eventually deny_uses '["reconciled"]'
allowed 'to its successor' deny try on 0 alloc class 1 1G
