{{- if and (.Values.rebalance).enabled .Values.rbac.create }}
{{- $name := printf "%s:rebalance" (include "berth.globalName" .) }}
{{- $labels := include "berth.labels" (list .) }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" (printf "%s-rebalance" (include "berth.fullname" .)) "namespace" (include "berth.namespace" .)) | toYaml }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
rules:
  - apiGroups: ['']
    resources: [pods/eviction]
    verbs: [create]
  # A running berth acknowledges each reservation with an Event, and each move leaves one.
  - apiGroups: ['']
    resources: [events]
    verbs: [list, create]
  # For the annotation berth/reservation.
  - apiGroups: ['']
    resources: [nodes]
    verbs: [patch]
  - apiGroups: ['']
    resources: [nodes, pods, namespaces, services, replicationcontrollers, persistentvolumes, persistentvolumeclaims, limitranges, resourcequotas, serviceaccounts]
    verbs: [list, watch]
  {{- range $group, $resources := dict
    "apps" "replicasets, statefulsets, deployments, daemonsets"
    "autoscaling" "horizontalpodautoscalers"
    "batch" "jobs, cronjobs"
    "node.k8s.io" "runtimeclasses"
    "policy" "poddisruptionbudgets"
    "resource.k8s.io" "deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates, devicetaintrules"
    "scheduling.k8s.io" "priorityclasses"
    "storage.k8s.io" "storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments" }}
  - apiGroups: [{{ $group }}]
    resources: [{{ $resources }}]
    verbs: [list, watch]
  {{- end }}
  # The custom workloads whose pods may move, where the cluster has them.
  - { apiGroups: [argoproj.io], resources: [rollouts], verbs: [list] }
  - { apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [list] }
  - { apiGroups: [apps.kruise.io], resources: [clonesets, statefulsets], verbs: [list] }
  - { apiGroups: [monitoring.coreos.com], resources: [prometheuses, alertmanagers], verbs: [list] }
  # What else decides whether a pod comes back, and how large.
  - { apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations], verbs: [list] }
  - { apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list] }
  - { apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list] }
  {{- if include "berth.usesMetricsApi" . }}
  - apiGroups: [metrics.k8s.io]
    resources: [nodes]
    verbs: [list]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects: {{- $subjects | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ include "berth.namespace" . | quote }}
  labels: {{- $labels | nindent 4 }}
rules:
  # RBAC cannot limit create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [berth-rebalance]
    verbs: [get, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ include "berth.namespace" . | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ $name }}
subjects: {{- $subjects | nindent 2 }}
{{- end }}
