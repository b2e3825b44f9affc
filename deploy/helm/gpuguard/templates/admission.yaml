{{- /* RBAC cannot say "one label": the right to patch pods would let one node change any pod's image. */ -}}
{{- if and .Values.rbac.create .Values.rbac.responses .Values.rbac.admissionPolicy (.Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {{- include "gpuguard.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE]}
      - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], operations: [CREATE, DELETE]}
  matchConditions:
    - name: the-daemon
      expression: request.userInfo.username == '{{ include "gpuguard.user" . }}'
  variables:
    - name: pod
      expression: request.resource.resource == 'pods'
    - name: labels
      expression: "[object, oldObject].map(o, o.metadata.?labels.orValue({}))"
    - name: node
      expression: request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
  validations:
    - message: gpuguard may change only the pods of its own node
      expression: "!variables.pod || variables.node.all(name, name == dyn(oldObject.spec).?nodeName.orValue(''))"
    - message: gpuguard may change only the label gpuguard.io/contained
      expression: >-
        !variables.pod || (
        object.spec == oldObject.spec &&
        object.metadata.?annotations == oldObject.metadata.?annotations &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        variables.labels.all(side, side.all(key, key == 'gpuguard.io/contained' ||
        variables.labels[0][?key] == variables.labels[1][?key])))
    - message: gpuguard may touch only its own NetworkPolicies
      expression: "variables.pod || (object == null ? oldObject : object).metadata.name.startsWith('gpuguard-')"
    - message: gpuguard's NetworkPolicies may only cut off a contained pod
      expression: >-
        variables.pod || object == null || (
        dyn(object.spec).?ingress.orValue([]).size() == 0 &&
        dyn(object.spec).?egress.orValue([]).size() == 0 &&
        'gpuguard.io/contained' in dyn(object.spec).?podSelector.?matchLabels.orValue({}))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {{- include "gpuguard.clusterMetadata" . | nindent 2 }}
spec:
  policyName: {{ include "gpuguard.name" . }}
  validationActions: [Deny]
{{- end }}
