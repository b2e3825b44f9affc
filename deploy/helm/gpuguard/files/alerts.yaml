# Prometheus rules for daemons that are scraped as the job "gpuguard".
groups:
  - name: gpuguard.tenants
    rules:
      # A series begins with its first event, which increase() alone would miss. The last clause
      # keeps a gap in scraping from making old counts look new.
      - record: gpuguard:events:new5m
        expr: |
          increase(gpuguard_events_total[5m]) > 0
          or (gpuguard_events_total > 0 unless last_over_time(gpuguard_events_total[1h] offset 5m))
      - alert: GpuguardViolation
        # A restarted daemon can count up to its old figure unseen. The tenant's total outlives it.
        expr: |
          sum by (instance, tenant, rule) (gpuguard:events:new5m{verdict=~"denied|killed"})
          or on (instance, tenant)
          sum by (instance, tenant) (increase(gpuguard_tenant_events_total{verdict=~"denied|killed"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.tenant }} was stopped by {{ or $labels.rule `a rule` }} on {{ $labels.instance }}"
      - alert: GpuguardContained
        expr: gpuguard_contained{state=~"frozen|isolated"} > 0
        labels: {severity: critical}
        annotations:
          summary: "A workload is {{ $labels.state }} on {{ $labels.instance }}"
      - alert: GpuguardEvictionBlocked
        expr: gpuguard_contained{state="evicting"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "An eviction from {{ $labels.instance }} keeps being refused"
      - alert: GpuguardQuotaNearlyFull
        expr: gpuguard_gpu_memory_quota_ratio > 0.95
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.tenant }} is near its {{ $labels.quota }} limit on {{ $labels.instance }}"

  - name: gpuguard.health
    rules:
      - alert: GpuguardDown
        expr: up{job="gpuguard"} == 0 or absent(up{job="gpuguard"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No daemon answers on {{ or $labels.instance \"any node\" }}"
      - alert: GpuguardNotProtecting
        expr: gpuguard_live == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The denial probe fails on {{ $labels.instance }}"
      - alert: GpuguardRuleDegraded
        expr: gpuguard_rule_degraded == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} does less than the policy asks on {{ $labels.instance }}"
      - alert: GpuguardPolicyDiffers
        expr: count by (job) (count by (job, digest) (gpuguard_policy_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The nodes run {{ $value }} different policies"
      - alert: GpuguardKubernetesStale
        expr: gpuguard_kubernetes_synced == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "New pods on {{ $labels.instance }} stay unidentified"
      - alert: GpuguardOutputDown
        expr: gpuguard_output_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.sink }} output fails on {{ $labels.instance }}"
      - alert: GpuguardOutputNearlyFull
        expr: gpuguard_output_queued_bytes / (gpuguard_output_capacity_bytes > 0) > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.sink }} output on {{ $labels.instance }} will soon drop events"
      - alert: GpuguardEventsLost
        expr: |
          sum by (instance) (increase(gpuguard_output_dropped_total[10m])) > 0
          or sum by (instance) (increase(gpuguard_events_lost_total[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Events, or their details, were lost on {{ $labels.instance }}"
