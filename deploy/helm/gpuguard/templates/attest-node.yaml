{{- with .Values.attestation }}
{{- if .node.enabled }}
{{- $name := printf "%s-attest-node" (include "gpuguard.name" $ | trunc 50) }}
{{- if not (or .node.brokerUrl .broker.enabled) }}{{ fail "attestation.node needs attestation.node.brokerUrl, or attestation.broker.enabled" }}{{ end }}
{{- $url := .node.brokerUrl | default (printf "https://%s.%s.svc:8443" (include "gpuguard.brokerName" $) $.Release.Namespace) }}
# It has no rights. Its token only tells the broker which node it is.
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "gpuguard.metadataAs" (list $ $name) | nindent 2 }}
---
# Not the broker's Secret, which every node could then read whole.
apiVersion: v1
kind: ConfigMap
metadata: {{- include "gpuguard.metadataAs" (list $ $name) | nindent 2 }}
data:
  ca.crt: {{ required "attestation.node needs attestation.node.ca, the broker's CA in PEM" .node.ca | quote }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "gpuguard.metadataAs" (list $ $name) | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "gpuguard.selectorAs" (list $ "attest-node") | nindent 6 }}
  updateStrategy:
    rollingUpdate: {maxUnavailable: {{ $.Values.maxUnavailable }}}
  template:
    metadata:
      labels: {{- include "gpuguard.selectorAs" (list $ "attest-node") | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      hostPID: true
      enableServiceLinks: false
      nodeSelector: {{ toJson .node.nodeSelector }}
      tolerations: [{operator: Exists}]
      priorityClassName: {{ quote $.Values.priorityClassName }}
      imagePullSecrets: {{ toJson $.Values.image.pullSecrets }}
      containers:
        - name: node
          {{- include "gpuguard.image" $ | nindent 10 }}
          command: [/usr/bin/gpuguard-attest]
          args:
            - node
            - {{ printf "--broker=%s" $url | quote }}
            - --ca=/etc/gpuguard-attest/ca.crt
            - --token-file=/etc/gpuguard-attest/token
            - --interval={{ .node.interval }}
            {{- range .node.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env: {{ prepend .node.extraEnv (dict "name" "GPUGUARD_ENTER_HOST" "value" "1") | toJson }}
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          volumeMounts:
            - {name: credentials, mountPath: /etc/gpuguard-attest, readOnly: true}
      volumes:
        - name: credentials
          projected:
            sources:
              - configMap: {name: {{ $name }}}
              - serviceAccountToken: {audience: gpuguard-attest, expirationSeconds: 600, path: token}
{{- end }}
{{- end }}
