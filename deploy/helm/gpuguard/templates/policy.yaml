apiVersion: v1
kind: ConfigMap
metadata: {{- include "gpuguard.metadata" . | nindent 2 }}
data:
  policy.yaml: | {{- include "gpuguard.policy" . | nindent 4 }}
