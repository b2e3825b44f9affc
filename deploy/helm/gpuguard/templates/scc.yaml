{{- if include "gpuguard.openshift" . }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata: {{- include "gpuguard.clusterMetadata" . | nindent 2 }}
allowPrivilegedContainer: true
allowPrivilegeEscalation: true
allowHostPID: true
allowHostNetwork: true
allowHostPorts: true
allowHostIPC: false
allowHostDirVolumePlugin: false
readOnlyRootFilesystem: true
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
volumes: [configMap, downwardAPI, projected, secret]
users:
  - {{ include "gpuguard.user" . | quote }}
  {{- if .Values.attestation.node.enabled }}
  - system:serviceaccount:{{ .Release.Namespace }}:{{ include "gpuguard.name" . | trunc 50 }}-attest-node
  {{- end }}
{{- end }}
