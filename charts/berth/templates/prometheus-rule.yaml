{{- if .Values.prometheusRule.enabled }}
{{- $settings := .Values.prometheusRule }}
{{- /* A ServiceMonitor names the job after the Service. */}}
{{- $release := printf "namespace=%q, job=\"%s-metrics\"" (include "berth.namespace" .) (include "berth.fullname" .) }}
{{- $rules := list }}
{{- range $rule := .Files.Get "files/alerts.yaml" | replace "RELEASE" $release | fromYamlArray }}
{{- with $settings.runbookUrl }}
{{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}
{{- end }}
{{- if not (has $rule.alert $settings.disabled) }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "berth.globalName" . }}
  namespace: {{ $settings.namespace | default (include "berth.namespace" .) | quote }}
  labels: {{- include "berth.labels" (list . $settings.additionalLabels) | nindent 4 }}
spec:
  groups:
    - name: berth
      rules: {{- concat $rules $settings.rules | toYaml | nindent 8 }}
{{- end }}
