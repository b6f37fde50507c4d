apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "berth.fullname" . }}-policy
  namespace: {{ include "berth.namespace" . | quote }}
  {{- /* `berth explain` finds the policy by this label and annotation. */}}
  labels: {{- include "berth.labels" (list . (dict "berth/policy" "true")) | nindent 4 }}
  {{- if or .Values.scheduler.enabled (.Values.rebalance).enabled }}
  annotations:
    {{- if .Values.scheduler.enabled }}
    berth/scheduler-name: {{ .Values.schedulerName | quote }}
    {{- end }}
    {{- if (.Values.rebalance).enabled }}
    berth/rebalance-lease: 'true'
    {{- end }}
  {{- end }}
data: {{- dict "policy.yaml" (include "berth.policyFile" . | trimSuffix "\n" | printf "%s\n") | toYaml | nindent 2 }}
