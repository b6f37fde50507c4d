{{- if include "berth.schedulerFile" . }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "berth.metadata" (list . "-scheduler") | nindent 2 }}
data:
  config.yaml: | {{- include "berth.schedulerFile" . | nindent 4 }}
{{- end }}
