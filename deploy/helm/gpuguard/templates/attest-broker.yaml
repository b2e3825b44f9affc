{{- define "gpuguard.brokerContainer" -}}
{{ include "gpuguard.image" . }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{- with .Values.attestation.broker }}
{{- if .enabled }}
{{- $name := include "gpuguard.brokerName" $ }}
{{- if and .taint (not .nodePolicy) }}{{ fail "attestation.broker.taint needs attestation.broker.nodePolicy" }}{{ end }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "gpuguard.metadataAs" (list $ $name) | nindent 2 }}
{{- if and .nodePolicy $.Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}, labels: {{ include "gpuguard.labels" $ | fromYaml | toJson }}}
rules:
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
  {{- if .taint }}
  - {apiGroups: [""], resources: [nodes], verbs: [list, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ $name }}, labels: {{ include "gpuguard.labels" $ | fromYaml | toJson }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, namespace: {{ $.Release.Namespace | quote }}, name: {{ $name }}}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "gpuguard.metadataAs" (list $ $name) | nindent 2 }}
data:
  nodes.yaml: {{ quote .nodePolicy }}
{{- if not .storage.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "gpuguard.metadataAs" (list $ $name) | nindent 2 }}
  # Sealed models are lost with their keys.
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ .storage.size }}}}
  {{- with .storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "gpuguard.metadataAs" (list $ $name) | nindent 2 }}
spec:
  selector: {{- include "gpuguard.selectorAs" (list $ "broker") | nindent 4 }}
  ports: [{name: https, port: 8443}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "gpuguard.metadataAs" (list $ $name) | nindent 2 }}
spec:
  # Two would each take the other's nodes for silent.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "gpuguard.selectorAs" (list $ "broker") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "gpuguard.selectorAs" (list $ "broker") | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ not (empty .nodePolicy) }}
      enableServiceLinks: false
      nodeSelector: {{ toJson .nodeSelector }}
      tolerations: {{ toJson .tolerations }}
      # A node must not host its own judge.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions: [{key: node-restriction.kubernetes.io/gpuguard-attest, operator: DoesNotExist}]
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      securityContext:
        runAsNonRoot: true
        {{- if not (include "gpuguard.openshift" $) }}
        runAsUser: 65534
        fsGroup: 65534
        {{- end }}
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: init
          {{- include "gpuguard.brokerContainer" $ | nindent 10 }}
          command: [/usr/bin/gpuguard-attest]
          args: {{ concat (list "broker" "init" "--if-missing" "--store=/data/store") .initArgs | toJson }}
          volumeMounts: {{ prepend .extraVolumeMounts (dict "name" "data" "mountPath" "/data") | toJson }}
      containers:
        - name: broker
          {{- include "gpuguard.brokerContainer" $ | nindent 10 }}
          command: [/usr/bin/gpuguard-attest]
          args:
            - broker
            - serve
            - --store=/data/store
            - --collateral=/data/collateral
            - --listen=0.0.0.0:8443
            - --tls-cert=/etc/gpuguard-attest/tls.crt
            - --tls-key=/etc/gpuguard-attest/tls.key
            - --print-audit
            - --audit-max-size={{ .auditMaxSize }}
            {{- if .nodePolicy }}
            - --node-policy=/etc/gpuguard-attest/nodes.yaml
            - --node-account={{ $.Release.Namespace }}/{{ include "gpuguard.name" $ | trunc 50 }}-attest-node
            - --lapse={{ .lapse }}
            - --grace={{ .grace }}
            - --max-tainted={{ .maxTainted }}
            {{- end }}
            {{- if .taint }}
            - --taint
            {{- end }}
            {{- range .extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports: [{name: https, containerPort: 8443}]
          readinessProbe:
            httpGet: {scheme: HTTPS, port: https, path: /healthz}
          resources: {{ toJson .resources }}
          volumeMounts:
            - {name: data, mountPath: /data}
            # So that the kubelet makes these folders.
            - {name: data, subPath: evidence, mountPath: /data/evidence}
            - {name: data, subPath: collateral, mountPath: /data/collateral}
            - {name: config, mountPath: /etc/gpuguard-attest, readOnly: true}
            {{- with .extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
        {{- if .refreshCollateral }}
        # It talks to the vendors, so it does not see the keys.
        - name: collateral
          {{- include "gpuguard.brokerContainer" $ | nindent 10 }}
          command:
            - /bin/sh
            - -c
            - |
              trap exit TERM
              while :; do
                for kind in snp tdx nvidia; do
                  set -- /data/evidence/*/$kind
                  [ ! -d "$1" ] || gpuguard-attest collateral $kind "$@" --store /data/collateral
                done
                sleep 3600 & wait
              done
          volumeMounts:
            - {name: data, subPath: evidence, mountPath: /data/evidence}
            - {name: data, subPath: collateral, mountPath: /data/collateral}
        {{- end }}
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: {{ .storage.existingClaim | default $name | quote }}}
        - name: config
          projected:
            sources:
              - configMap: {name: {{ $name }}}
              - secret: {name: {{ required "attestation.broker needs tlsSecret, with tls.crt and tls.key" .tlsSecret | quote }}}
        {{- with .extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- end }}
{{- end }}
