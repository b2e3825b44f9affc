{{- if not .Values.key.existingSecret }}
{{- $name := include "gpuguard.keySecret" . }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace $name }}
apiVersion: v1
kind: Secret
metadata:
  namespace: {{ .Release.Namespace | quote }}
  name: {{ $name }}
  labels: {{- include "gpuguard.labels" . | nindent 4 }}
  annotations:
    # A node that missed the uninstall still has pins, which only this key can replace.
    helm.sh/resource-policy: keep
# A render that could not look the key up then fails, instead of locking the fleet out.
immutable: true
data:
  key: {{ dig "data" "key" (randAlphaNum 48 | b64enc) $kept | quote }}
{{- end }}
