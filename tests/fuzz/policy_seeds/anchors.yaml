%YAML 1.2
---
version: !!int 1
x-gpu: &gpu {devices: 0, memory: unlimited}
x-agent: &agent
  profile: "Agent"
  gpu: *gpu
tenants:
  - {<<: *agent, name: a, match: {cgroup: '/é'}}
  - <<: [*agent, {respond: kill}]
    name: >-
      b
    match: {cgroup: /b/} # “b”
...
