{{- if eq (include "berth.admission" .) "policy" }}
{{- $version := include "berth.servedPolicyVersion" . | default "v1beta1" }}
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
    resourceRules: {{- include "berth.admissionRules" . | nindent 6 }}
    namespaceSelector: {{- include "berth.admissionNamespaces" . | nindent 6 }}
  matchConditions: {{- include "berth.admissionConditions" . | nindent 4 }}
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: "[JSONPatch{op: 'add', path: '/spec/schedulerName', value: '{{ .Values.schedulerName }}'}]"
    {{- if .Values.admissionPolicy.addGate }}
    - patchType: ApplyConfiguration
      applyConfiguration:
        expression: >-
          Object{
            metadata: Object.metadata{annotations: {'berth/gated-for': '{{ .Values.schedulerName }}'}},
            spec: Object.spec{schedulingGates: [Object.spec.schedulingGates{name: 'berth/policy'}]}
          }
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
