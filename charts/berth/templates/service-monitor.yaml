{{- if .Values.serviceMonitor.enabled }}
{{- $monitor := .Values.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "berth.globalName" . }}
  namespace: {{ $monitor.namespace | default (include "berth.namespace" .) | quote }}
  labels: {{- include "berth.labels" (list . $monitor.labels) | nindent 4 }}
spec:
  namespaceSelector:
    matchNames: [{{ include "berth.namespace" . | quote }}]
  selector:
    matchLabels: {{- set (include "berth.selectorLabels" . | fromYaml) "app.kubernetes.io/component" "metrics" | toYaml | nindent 6 }}
  endpoints:
    - port: metrics
      {{- pick $monitor "interval" "scrapeTimeout" "relabelings" "metricRelabelings" | toYaml | nindent 6 }}
{{- end }}
