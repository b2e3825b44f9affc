policy:
  mode: enforce
  responses: {per_minute: 600}
  tenants:
    - name: trusted
      match: {namespace: team, labels: {tier: trusted}}
      rules: {privilege.escalation: "off"}
    - {name: models, match: {namespace: models}, files: {private: ["claim:weights", /srv/host/private]}}
    - {name: evict, match: {namespace: evict}, rules: {process.fileless: evict}}
    - {name: isolate, match: {namespace: isolate}, rules: {process.fileless: isolate}}
    - {name: freeze, match: {namespace: freeze}, rules: {process.fileless: freeze}}
    - {name: kill, match: {namespace: kill}, rules: {process.fileless: kill-container}}
outputs:
  file: {path: /var/log/gpuguard/events.jsonl}
  syslog: {caSecret: sinks}
  webhook: {caSecret: sinks, tokenSecret: sinks, format: ocsf}
listen: {address: 0.0.0.0}
