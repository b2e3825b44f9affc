version: 1
mode: enforce
tenants:
  - name: tenant
    match: {cgroup: /tenant}
    exec: {allow: [/usr/local/bin/]}
    files: {private: [/mnt/own]}
    gpu: {devices: [0], memory: 16GiB}
  - name: other
    match: {cgroup: /other}
    files: {private: [/mnt/other]}
    gpu: {code: {deny: [scale]}}
    rules: {gpu.code: kill}
