{{- if .Values.scheduler.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "berth.metadata" (list . "-scheduler") | nindent 2 }}
data:
  config.yaml: | {{- include "berth.schedulerConfig" . | nindent 4 }}
{{- end }}
