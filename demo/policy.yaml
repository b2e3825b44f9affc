version: 1
mode: enforce
tenants:
  - name: alice
    match: {cgroup: /alice}
    files: {private: [/srv/models/alice]}
    gpu: {devices: [0]}
  - name: agent
    match: {cgroup: /agent}
    profile: agent
    exec: {allow: [/usr/bin/, /usr/local/bin/]}
    gpu: {devices: [1]}
