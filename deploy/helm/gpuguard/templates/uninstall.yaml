{{- /* Deleting the DaemonSet would leave its programs pinned. The Job has each node's pod remove them. */ -}}
{{- define "gpuguard.hookMetadata" -}}
namespace: {{ .Release.Namespace | quote }}
name: {{ include "gpuguard.name" . }}-uninstall
labels: {{- include "gpuguard.labels" . | nindent 2 }}
annotations:
  helm.sh/hook: pre-delete
  helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end -}}

{{- if .Values.uninstall.enabled }}
{{- $name := include "gpuguard.name" . }}
{{- $seconds := int .Values.uninstall.timeoutSeconds }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "gpuguard.hookMetadata" . | nindent 2 }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "gpuguard.hookMetadata" . | nindent 2 }}
rules:
  - {apiGroups: [apps], resources: [daemonsets], resourceNames: [{{ $name }}], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "gpuguard.hookMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-uninstall}
subjects:
  - {kind: ServiceAccount, namespace: {{ .Release.Namespace | quote }}, name: {{ $name }}-uninstall}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "gpuguard.hookMetadata" . | nindent 2 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 2
  activeDeadlineSeconds: {{ add $seconds 20 }}
  template:
    metadata:
      labels:
        {{- include "gpuguard.labels" . | nindent 8 }}
        app.kubernetes.io/component: uninstall
    spec:
      serviceAccountName: {{ $name }}-uninstall
      restartPolicy: Never
      enableServiceLinks: false
      # Not the daemon's: its nodes may be scaled to zero, and it tolerates a dead one.
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists, effect: NoSchedule}]
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: uninstall
          {{- include "gpuguard.image" . | nindent 10 }}
          command: [/usr/bin/gpuguard]
          args: [uninstall, --daemonset, {{ .Release.Namespace }}/{{ $name }}, --timeout, {{ $seconds }}s]
          securityContext:
            runAsNonRoot: true
            {{- if not (include "gpuguard.openshift" .) }}
            runAsUser: 65534
            {{- end }}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 32Mi}
{{- end }}
