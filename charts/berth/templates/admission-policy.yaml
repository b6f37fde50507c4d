{{- if .Values.admissionPolicy.enabled }}
{{- /* What the API server serves wins. `helm template` knows only the version. */}}
{{- $version := semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version | ternary "v1" "v1beta1" }}
{{- range list "v1beta1" "v1" }}
{{- if $.Capabilities.APIVersions.Has (printf "admissionregistration.k8s.io/%s/MutatingAdmissionPolicy" .) }}
{{- $version = . }}
{{- end }}
{{- end }}
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicy
metadata:
  name: {{ include "berth.globalName" . }}
  labels: {{- include "berth.labels" (list .) | nindent 4 }}
spec:
  # A pod on the default scheduler is better than no pod.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: ['']
        apiVersions: [v1]
        operations: [CREATE]
        resources: [pods]
    namespaceSelector:
      matchLabels:
        {{ .Values.admissionPolicy.namespaceLabel | quote }}: 'true'
      # berth must never wait for itself, or for what it runs on.
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ list (include "berth.namespace" .) "kube-system" | uniq | toJson }}
  matchConditions:
    - name: asks-for-no-other-scheduler
      expression: object.spec.?schedulerName.orValue('default-scheduler') in ['default-scheduler', '{{ .Values.schedulerName }}']
    - name: has-no-node
      expression: object.spec.?nodeName.orValue('') == ''
    - name: is-not-of-a-daemonset
      expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')"
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/spec/schedulerName', value: '{{ .Values.schedulerName }}'}]"
    {{- if .Values.admissionPolicy.addGate }}
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: "Object{spec: Object.spec{schedulingGates: [Object.spec.schedulingGates{name: 'berth/policy'}]}}"
    {{- end }}
---
apiVersion: admissionregistration.k8s.io/{{ $version }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: {{ include "berth.globalName" . }}
  labels: {{- include "berth.labels" (list .) | nindent 4 }}
spec:
  policyName: {{ include "berth.globalName" . }}
{{- end }}
