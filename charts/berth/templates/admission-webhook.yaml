{{- with $issuer := include "berth.webhookIssuer" . }}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "berth.globalName" $ }}
  labels: {{- include "berth.labels" (list $) | nindent 4 }}
  annotations:
    # berth's commands read these two, to know what the webhook does to a pod.
    berth/scheduler-name: {{ $.Values.schedulerName | quote }}
    berth/adds-gate: {{ $.Values.admissionPolicy.addGate | default false | quote }}
    # AKS would otherwise edit the namespaceSelector, and Helm's next apply would conflict with that.
    admissions.enforcer/disabled: 'true'
    {{- if eq $issuer "cert-manager" }}
    cert-manager.io/inject-ca-from: {{ include "berth.namespace" $ }}/{{ include "berth.fullname" $ }}-server
    {{- end }}
webhooks:
  - name: {{ include "berth.serviceHost" $ }}
    # A pod on the default scheduler is better than no pod.
    failurePolicy: Ignore
    timeoutSeconds: 3
    reinvocationPolicy: Never
    sideEffects: None
    admissionReviewVersions: [v1]
    # berth or cert-manager adds the caBundle, so the chart renders the same each time.
    clientConfig:
      service:
        name: {{ include "berth.fullname" $ }}
        namespace: {{ include "berth.namespace" $ | quote }}
        path: /mutate{{ if $.Values.admissionPolicy.addGate }}/gated{{ end }}
    rules: {{- include "berth.admissionRules" $ | nindent 6 }}
    namespaceSelector: {{- include "berth.admissionNamespaces" $ | nindent 6 }}
    matchConditions: {{- include "berth.admissionConditions" $ | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "berth.metadata" (list $ "") | nindent 2 }}
spec:
  selector: {{- include "berth.selectorLabels" $ | nindent 4 }}
  ports:
    - name: webhook
      port: 443
      # By number, since older releases do not look up the name of a sidecar's port.
      targetPort: {{ $.Values.admissionPolicy.webhookPort | int }}
{{- end }}
