# shellcheck shell=bash
# The ledger against the simulated driver's own count, over random steps.

policy <<'EOT'
version: 1
mode: enforce
rules: {gpu.fuzz: off, gpu.dma: off}
x-limit: &limit {memory: 2Gi, commands: NV_MEMORY_EXTENDED_USER}
tenants:
- {name: walk0, match: {cgroup: /walk0}, gpu: *limit}
- {name: walk1, match: {cgroup: /walk1}, gpu: {<<: *limit, share_with: walk0}}
- {name: walk2, match: {cgroup: /walk2}, gpu: *limit}
EOT
mkdir -p "$CGROUPS"/walk{0,1,2}
result=$(try walk "${WALK_SEED:-1}" "${WALK_STEPS:-10000}" 2G)
matches 'the two agree after each of 10,000 steps, some of them refused' "$result" '[1-9]* [1-9]* ok'
