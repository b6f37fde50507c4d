apiVersion: v1
kind: Service
metadata:
  name: {{ include "berth.fullname" . }}-metrics
  namespace: {{ include "berth.namespace" . | quote }}
  labels: {{- include "berth.labels" (list . (dict "app.kubernetes.io/component" "metrics")) | nindent 4 }}
spec:
  clusterIP: None
  # An unready replica is the one to look at.
  publishNotReadyAddresses: true
  selector: {{- include "berth.selectorLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: {{ .Values.metrics.port }}
{{- if not .Values.scheduler.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" (list . "") | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  # Reservations live in one replica's memory, so all of a scheduler's calls must reach that replica.
  sessionAffinity: ClientIP
  sessionAffinityConfig:
    clientIP:
      timeoutSeconds: 86400
  selector: {{- include "berth.selectorLabels" . | nindent 4 }}
  ports:
    - name: extender
      port: {{ .Values.extender.port }}
{{- end }}
