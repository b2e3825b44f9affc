{{- $probe := printf "host: %q, port: http" (ternary "::1" "127.0.0.1" (contains ":" .Values.listen.address)) }}
apiVersion: apps/v1
kind: DaemonSet
metadata: {{- include "gpuguard.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels: {{- include "gpuguard.selector" . | nindent 6 }}
  updateStrategy:
    type: RollingUpdate
    # One daemon to a node. The pinned programs enforce in between.
    rollingUpdate: {maxUnavailable: {{ .Values.maxUnavailable }}, maxSurge: 0}
  template:
    metadata:
      labels:
        {{- include "gpuguard.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "gpuguard.name" . }}
      hostPID: true
      # It must start before the CNI does, and the kubelet's probes must reach its loopback.
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      enableServiceLinks: false
      {{- range $key := list "priorityClassName" "nodeSelector" "affinity" "tolerations" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: gpuguard
          {{- include "gpuguard.image" . | nindent 10 }}
          command: [/usr/bin/gpuguard]
          args: {{- include "gpuguard.args" . | nindent 12 }}
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - {name: GPUGUARD_ENTER_HOST, value: "1"}
            - {name: GPUGUARD_KEY_FILE, value: /etc/gpuguard/secrets/key}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
          ports:
            - {name: http, containerPort: {{ int .Values.listen.port }}}
          startupProbe:
            httpGet: { {{- $probe }}, path: /healthz}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { {{- $probe }}, path: /healthz}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { {{- $probe }}, path: /readyz}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          # Whole folders, because the kubelet does not update a subPath.
          volumeMounts:
            - {name: policy, mountPath: /etc/gpuguard/policy, readOnly: true}
            - {name: secrets, mountPath: /etc/gpuguard/secrets, readOnly: true}
      volumes:
        - name: policy
          configMap: {name: {{ include "gpuguard.name" . }}}
        - name: secrets
          projected:
            defaultMode: 256 # 0400
            sources:
              - secret: {name: {{ include "gpuguard.keySecret" . | quote }}, items: [{key: key, path: key}]}
              {{- with .Values.outputs.syslog.caSecret }}
              - secret: {name: {{ quote . }}, items: [{key: ca.crt, path: syslog-ca.crt}]}
              {{- end }}
              {{- with .Values.outputs.webhook.caSecret }}
              - secret: {name: {{ quote . }}, items: [{key: ca.crt, path: webhook-ca.crt}]}
              {{- end }}
              {{- with .Values.outputs.webhook.tokenSecret }}
              - secret: {name: {{ quote . }}, items: [{key: token, path: webhook-token}]}
              {{- end }}
