{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "berth.globalName" . }}
  labels: {{- include "berth.labels" (list .) | nindent 4 }}
value: 1000000000
description: Keeps the workloads that berth places from displacing berth.
{{- end }}
