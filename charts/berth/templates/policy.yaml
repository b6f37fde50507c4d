apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "berth.fullname" . }}-policy
  namespace: {{ include "berth.namespace" . | quote }}
  {{- /* `berth explain` finds the policy by this label and annotation. */}}
  labels: {{- include "berth.labels" (list . (dict "berth/policy" "true")) | nindent 4 }}
  {{- if .Values.scheduler.enabled }}
  annotations:
    berth/scheduler-name: {{ .Values.schedulerName | quote }}
  {{- end }}
data: {{- dict "policy.yaml" (include "berth.policyFile" . | trimSuffix "\n" | printf "%s\n") | toYaml | nindent 2 }}
