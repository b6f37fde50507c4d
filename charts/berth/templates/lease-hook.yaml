{{- if .Values.scheduler.enabled }}
{{- /*
kube-scheduler creates its Lease, so Helm does not own it, and no upgrade or rollback touches it.
To run this hook, Helm deletes the Lease of that name, creates this one and deletes it too. That needs no pod.
The account's rights are gone by then, so a kube-scheduler that is still terminating cannot create it again.
*/}}
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: {{ .Values.schedulerName | quote }}
  namespace: {{ include "berth.namespace" . | quote }}
  labels: {{- include "berth.labels" (list .) | nindent 4 }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
