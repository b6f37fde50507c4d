{{- if .Values.grafanaDashboard.enabled }}
{{- $settings := .Values.grafanaDashboard }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "berth.globalName" . }}-dashboard
  namespace: {{ $settings.namespace | default (include "berth.namespace" .) | quote }}
  labels: {{- include "berth.labels" (list . $settings.labels) | nindent 4 }}
  {{- with $settings.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  berth.json: | {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
