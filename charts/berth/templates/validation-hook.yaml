{{- if .Values.validation.enabled }}
{{- /* Hooks run before the release's own ConfigMap changes, so the new policy needs a copy. */}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "berth.metadata" (list . "-validate") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: '-1'
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data: {{- dict "policy.yaml" (include "berth.policyFile" . | trimSuffix "\n" | printf "%s\n") | toYaml | nindent 2 }}
---
apiVersion: batch/v1
kind: Job
metadata: {{- include "berth.metadata" (list . "-validate") | nindent 2 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    {{- /* A failed Job stays, for its log. */}}
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  activeDeadlineSeconds: {{ .Values.validation.timeoutSeconds }}
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels: {{- include "berth.labels" (list . .Values.podLabels (dict "app.kubernetes.io/component" "validation")) | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      {{- include "berth.podBasics" . | nindent 6 }}
      {{- with (.Values.affinity | default dict).nodeAffinity }}
      affinity:
        nodeAffinity: {{- toYaml . | nindent 10 }}
      {{- end }}
      containers:
        - name: validate
          {{- include "berth.image" (list .Values.image .Chart.AppVersion) | nindent 10 }}
          args: [validate, /etc/berth/policy/policy.yaml]
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext: {{- toYaml .Values.securityContext | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: policy
              mountPath: /etc/berth/policy
              readOnly: true
      volumes:
        - name: policy
          configMap:
            name: {{ include "berth.fullname" . }}-validate
{{- end }}
