{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "berth.metadata" (list . "") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "berth.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: {{ .Values.metrics.port }}
        {{- if .Values.scheduler.enabled }}
        - port: {{ .Values.scheduler.port }}
        {{- end }}
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- if include "berth.webhookIssuer" . }}
    {{- /* Where the API server calls from differs from cluster to cluster. The webhook holds nothing and changes nothing. */}}
    - ports:
        - port: {{ .Values.admissionPolicy.webhookPort | int }}
    {{- end }}
    {{- if not .Values.scheduler.enabled }}
    - ports:
        - port: {{ .Values.extender.port }}
      {{- with .Values.networkPolicy.extenderFrom }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
