# promtool test rules tests/cluster/alerts_test.yaml
rule_files: [../../deploy/helm/gpuguard/files/alerts.yaml]
tests:
  - name: a healthy fleet is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="gpuguard", instance="a"}', values: 1x60}
      - {series: 'gpuguard_live{instance="a"}', values: 1x60}
      - {series: 'gpuguard_policy_info{instance="a", digest="x"}', values: 1x60}
      - {series: 'gpuguard_policy_info{instance="b", digest="x"}', values: 1x60}
      - {series: 'gpuguard_kubernetes_synced{instance="a"}', values: 1x40 0x5 1x15}
      - {series: 'gpuguard_contained{instance="a", state="frozen"}', values: 0x60}
      - {series: 'gpuguard_output_up{instance="a", sink="file"}', values: 1x60}
      - {series: 'gpuguard_output_queued_bytes{instance="a", sink="file"}', values: 5x60}
      - {series: 'gpuguard_output_capacity_bytes{instance="a", sink="file"}', values: 0x60}
      - {series: 'gpuguard_events_lost_total{instance="a"}', values: 7x60}
      - {series: 'gpuguard_events_total{instance="a", verdict="audited"}', values: 0+5x60}
      # An old count, across a gap in scraping.
      - {series: 'gpuguard_events_total{instance="a", verdict="denied"}', values: 3x20 _x22 3x20}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 45m, exp_samples: []}

  - name: a first violation alerts, and the alert ends
    interval: 1m
    input_series:
      - {series: 'gpuguard_events_total{instance="a", tenant="t", rule="file.private", verdict="denied"}', values: _x10 1x30}
    alert_rule_test:
      - alertname: GpuguardViolation
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tenant: t, rule: file.private}
            exp_annotations: {summary: t was stopped by file.private on a}
      - {alertname: GpuguardViolation, eval_time: 20m, exp_alerts: []}

  - name: a violation just after a restart alerts
    interval: 1m
    input_series:
      - {series: 'gpuguard_events_total{instance="a", tenant="t", rule="file.private", verdict="denied"}', values: 1x20 _ 1x10}
      - {series: 'gpuguard_tenant_events_total{instance="a", tenant="t", verdict="denied"}', values: 1x20 _ 2x10}
    alert_rule_test:
      - alertname: GpuguardViolation
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, tenant: t}
            exp_annotations: {summary: t was stopped by a rule on a}

  - name: a fleet that is not scraped at all
    interval: 1m
    alert_rule_test:
      - alertname: GpuguardDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: gpuguard}
            exp_annotations: {summary: No daemon answers on any node}

  - name: every alert fires
    interval: 1m
    input_series:
      - {series: 'up{job="gpuguard", instance="a"}', values: 0x30}
      - {series: 'gpuguard_live{instance="b"}', values: 0x30}
      - {series: 'gpuguard_events_total{instance="b", verdict="killed"}', values: 0+1x30}
      - {series: 'gpuguard_contained{instance="b", state="isolated"}', values: 1x30}
      - {series: 'gpuguard_contained{instance="b", state="evicting"}', values: 1x30}
      - {series: 'gpuguard_gpu_memory_quota_ratio{instance="b"}', values: 0.99x30}
      - {series: 'gpuguard_rule_degraded{instance="b", rule="gpu.quota"}', values: 1x30}
      - {series: 'gpuguard_policy_info{instance="b", digest="x"}', values: 1x30}
      - {series: 'gpuguard_policy_info{instance="c", digest="y"}', values: 1x30}
      - {series: 'gpuguard_kubernetes_synced{instance="b"}', values: 0x30}
      - {series: 'gpuguard_output_up{instance="b", sink="webhook"}', values: 0x30}
      - {series: 'gpuguard_output_queued_bytes{instance="b", sink="webhook"}', values: 90x30}
      - {series: 'gpuguard_output_capacity_bytes{instance="b", sink="webhook"}', values: 100x30}
      - {series: 'gpuguard_output_dropped_total{instance="b", sink="webhook"}', values: 0+1x30}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 20m
        exp_samples: [{value: 12}]
