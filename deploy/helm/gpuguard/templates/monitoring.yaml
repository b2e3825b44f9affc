{{- if .Values.monitoring.podMonitor }}
{{- if has .Values.listen.address (list "127.0.0.1" "::1") }}
{{- fail "monitoring.podMonitor needs listen.address 0.0.0.0 or ::, because Prometheus cannot reach a node's loopback" }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- include "gpuguard.monitoringMetadata" . | nindent 2 }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "gpuguard.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
{{- end }}
{{- if .Values.monitoring.rules }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "gpuguard.monitoringMetadata" . | nindent 2 }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ include "gpuguard.name" . }}-dashboard
  labels:
    {{- include "gpuguard.labels" . | nindent 4 }}
    grafana_dashboard: "1"
data:
  gpuguard.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
