{{- if .Values.rbac.create }}
{{- $name := include "berth.globalName" . }}
{{- $labels := include "berth.labels" (list .) }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" (include "berth.serviceAccountName" .) "namespace" (include "berth.namespace" .)) | toYaml }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
rules:
  # system:kube-scheduler lacks this in Kubernetes 1.30.
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list, watch]
  # To explain and score pods with device claims. kube-scheduler itself reads no templates.
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaimtemplates]
    verbs: [list, watch]
  # For Gang, Backfill and GroupFit, which go by the size of a job.
  - apiGroups: [batch, batch.volcano.sh]
    resources: [jobs]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list, watch]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
    verbs: [list, watch]
  - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list, watch] }
  - { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list, watch] }
  - { apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [list, watch] }
  {{- if (.Values.gate).enabled }}
  # To remove the scheduling gate berth/policy.
  - apiGroups: ['']
    resources: [pods]
    verbs: [patch]
  {{- end }}
  {{- if eq (include "berth.webhookIssuer" .) "berth" }}
  # To publish the webhook's certificate.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [{{ $name }}]
    verbs: [get, patch]
  {{- end }}
  {{- if include "berth.usesMetricsApi" . }}
  - apiGroups: [metrics.k8s.io]
    resources: [nodes]
    verbs: [list]
  {{- end }}
{{- /* The built-in roles grow with each Kubernetes release, which a copy would not. */}}
{{- range $suffix, $role := dict "" $name ":kube-scheduler" "system:kube-scheduler" ":volume-scheduler" "system:volume-scheduler" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}{{ $suffix }}
  labels: {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects: {{- $subjects | nindent 2 }}
{{- end }}
{{- if and .Values.scheduler.enabled .Values.scheduler.leaderElect }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "berth.metadata" (list . "-lease") | nindent 2 }}
rules:
  # system:kube-scheduler may create any lease, but renew only its own.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [{{ .Values.schedulerName | quote }}]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "berth.metadata" (list . "-lease") | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ include "berth.fullname" . }}-lease
subjects: {{- $subjects | nindent 2 }}
{{- end }}
{{- end }}
