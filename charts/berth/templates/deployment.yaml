{{- $selector := include "berth.selectorLabels" . | fromYaml -}}
{{- $annotations := dict "kubectl.kubernetes.io/default-container" "berth" -}}
{{- if include "berth.schedulerFile" . -}}
{{- /* This file is read once. berth reloads the policy, so that has no checksum. */ -}}
{{- $_ := set $annotations "checksum/scheduler-config" (include "berth.schedulerFile" . | sha256sum) -}}
{{- end -}}
{{- $strategy := .Values.strategy -}}
{{- if and .Values.hostNetwork (eq $strategy.type "RollingUpdate") (not $strategy.rollingUpdate) -}}
{{- /* Two replicas cannot share a node's ports, so one more might find no node. */ -}}
{{- $strategy = dict "type" "RollingUpdate" "rollingUpdate" (dict "maxSurge" 0 "maxUnavailable" 1) -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "berth.metadata" (list . "") | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy: {{- toYaml $strategy | nindent 4 }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- include "berth.labels" (list . .Values.podLabels $selector) | nindent 8 }}
      annotations: {{- mergeOverwrite $annotations (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "berth.serviceAccountName" . }}
      priorityClassName: {{ .Values.priorityClassName | default (include "berth.globalName" .) }}
      {{- include "berth.podBasics" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      affinity:
        {{- with .Values.affinity }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- toYaml $selector | nindent 20 }}
        {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ mergeOverwrite (dict "labelSelector" (.labelSelector | default (dict "matchLabels" $selector))) . | toYaml | indent 10 | trim }}
        {{- end }}
      {{- end }}
      {{- if and .Values.scheduler.enabled (ne (include "berth.ignorable" .) "true") }}
      {{- /* As a sidecar, berth is ready before kube-scheduler can take the lease, and stops after it. */}}
      initContainers:
        - {{ include "berth.container" . | indent 10 | trim }}
          restartPolicy: Always
      containers:
        - {{ include "berth.schedulerContainer" . | indent 10 | trim }}
      {{- else }}
      containers:
        - {{ include "berth.container" . | indent 10 | trim }}
        {{- /* A kube-scheduler that may ignore berth must start without it too. */}}
        {{- if .Values.scheduler.enabled }}
        - {{ include "berth.schedulerContainer" . | indent 10 | trim }}
        {{- end }}
      {{- end }}
      volumes:
        - name: policy
          configMap:
            name: {{ include "berth.fullname" . }}-policy
        {{- if include "berth.schedulerFile" . }}
        - name: scheduler-config
          configMap:
            name: {{ include "berth.fullname" . }}-scheduler
        {{- end }}
        {{- with include "berth.tlsSecret" . }}
        - name: tls
          secret:
            secretName: {{ . }}
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
