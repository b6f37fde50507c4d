{{- if (.Values.rebalance).enabled }}
{{- $rebalance := .Values.rebalance }}
{{- $name := printf "%s-rebalance" (include "berth.fullname" .) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "berth.metadata" (list . "-rebalance") | nindent 2 }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- /* A CronJob's name has at most 52 characters. */}}
  name: {{ include "berth.fullname" . | trunc 42 | trimSuffix "-" }}-rebalance
  namespace: {{ include "berth.namespace" . | quote }}
  labels: {{- include "berth.labels" (list .) | nindent 4 }}
spec:
  schedule: {{ $rebalance.schedule | default "17 * * * *" | quote }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- /* A run that stopped early must not be repeated at once. */}}
      backoffLimit: 0
      template:
        metadata:
          labels: {{- include "berth.labels" (list . .Values.podLabels (dict "app.kubernetes.io/component" "rebalance")) | nindent 12 }}
          {{- with .Values.podAnnotations }}
          annotations: {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          restartPolicy: Never
          serviceAccountName: {{ $name }}
          {{- include "berth.podBasics" . | nindent 10 }}
          containers:
            - name: rebalance
              {{- include "berth.image" (list .Values.image .Chart.AppVersion) | nindent 14 }}
              args:
                - rebalance
                - --apply
                - --lease-namespace={{ include "berth.namespace" . }}
                - --policy=/etc/berth/policy/policy.yaml
                {{- range $value, $flag := dict "allowDowntime" "--downtime" "allowLessSpread" "--less-spread" "allowToSpot" "--to-spot" }}
                {{- if get $rebalance $value }}
                - {{ $flag }}
                {{- end }}
                {{- end }}
                {{- if .Values.scheduler.enabled }}
                - --scheduler-name={{ .Values.schedulerName }}
                - --scheduler-config=/etc/kube-scheduler/config.yaml
                {{- end }}
                {{- range $rebalance.args | default (list "--all-namespaces") }}
                - {{ quote . }}
                {{- end }}
              {{- $resources := $rebalance.resources | default .Values.resources | default dict }}
              {{- include "berth.env" (list . $resources) | nindent 14 }}
              resources: {{- toYaml $resources | nindent 16 }}
              securityContext: {{- toYaml .Values.securityContext | nindent 16 }}
              terminationMessagePolicy: FallbackToLogsOnError
              volumeMounts:
                - name: policy
                  mountPath: /etc/berth/policy
                  readOnly: true
                {{- if .Values.scheduler.enabled }}
                - name: scheduler-config
                  mountPath: /etc/kube-scheduler
                  readOnly: true
                {{- end }}
                {{- with .Values.volumeMounts }}{{ toYaml . | nindent 16 }}{{ end }}
          volumes:
            - name: policy
              configMap:
                name: {{ include "berth.fullname" . }}-policy
            {{- if .Values.scheduler.enabled }}
            - name: scheduler-config
              configMap:
                name: {{ include "berth.fullname" . }}-scheduler
            {{- end }}
            {{- with .Values.volumes }}{{ toYaml . | nindent 12 }}{{ end }}
{{- end }}
