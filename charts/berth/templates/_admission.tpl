{{/* What the admission policy and the webhook have in common. */}}

{{/* The version of MutatingAdmissionPolicy that the cluster is known to serve, if any. */}}
{{- define "berth.servedPolicyVersion" -}}
{{- $apis := .Capabilities.APIVersions -}}
{{- if $apis.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
v1
{{- else if $apis.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" -}}
v1beta1
{{- else if not ($apis.Has "admissionregistration.k8s.io/v1/MutatingWebhookConfiguration") -}}
{{- /* `helm template` knows no kinds, only the release. */ -}}
{{- if semverCompare ">=1.36.0-0" .Capabilities.KubeVersion.Version }}v1{{ end -}}
{{- end -}}
{{- end -}}

{{/* policy, webhook or nothing. */}}
{{- define "berth.admission" -}}
{{- if .Values.admissionPolicy.enabled -}}
{{- .Values.admissionPolicy.use | default (empty (include "berth.servedPolicyVersion" .) | ternary "webhook" "policy") -}}
{{- end -}}
{{- end -}}

{{/* Who issues the webhook's certificate: cert-manager, berth, or nobody as there is no webhook. */}}
{{- define "berth.webhookIssuer" -}}
{{- if eq (include "berth.admission" .) "webhook" -}}
{{- .Values.tls.certManager.enabled | ternary "cert-manager" "berth" -}}
{{- end -}}
{{- end -}}

{{- define "berth.admissionRules" -}}
- apiGroups: ['']
  apiVersions: [v1]
  operations: [CREATE]
  resources: [pods]
{{- end -}}

{{- define "berth.admissionNamespaces" -}}
matchLabels:
  {{ .Values.admissionPolicy.namespaceLabel | quote }}: 'true'
# berth must never wait for itself, or for what it runs on.
matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: NotIn
    values: {{ list (include "berth.namespace" .) "kube-system" | uniq | toJson }}
{{- end -}}

{{- define "berth.admissionConditions" -}}
- name: asks-for-no-other-scheduler
  expression: object.spec.?schedulerName.orValue('default-scheduler') in ['default-scheduler', '{{ .Values.schedulerName }}']
- name: has-no-node
  expression: object.spec.?nodeName.orValue('') == ''
{{- /* Kubernetes starts a gang of its own only if all members name one scheduler. Not every release has the fields. */}}
- name: is-not-in-a-gang-of-kubernetes
  expression: "!has(dyn(object.spec).schedulingGroup) && !has(dyn(object.spec).workloadRef)"
- name: is-not-of-a-daemonset
  expression: "!object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'DaemonSet')"
{{- end -}}
