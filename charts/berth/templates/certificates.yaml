{{- if and (or (not .Values.scheduler.enabled) (include "berth.webhookIssuer" .)) .Values.tls.certManager.enabled }}
{{- $name := include "berth.fullname" . }}
{{- $issuer := .Values.tls.certManager.issuerRef | default (dict "kind" "Issuer" "name" (printf "%s-ca" $name)) }}
{{- if not .Values.tls.certManager.issuerRef }}
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "berth.metadata" (list . "-root") | nindent 2 }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "berth.metadata" (list . "-ca") | nindent 2 }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey:
    algorithm: ECDSA
    # A new key would shut out the certificate that the control plane has a copy of.
    rotationPolicy: Never
  issuerRef:
    kind: Issuer
    name: {{ $name }}-root
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {{- include "berth.metadata" (list . "-ca") | nindent 2 }}
spec:
  ca:
    secretName: {{ $name }}-ca
{{- end }}
{{- range $side := .Values.scheduler.enabled | ternary (list "server") (list "server" "client") }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{- include "berth.metadata" (list $ (printf "-%s" $side)) | nindent 2 }}
spec:
  secretName: {{ $name }}-{{ $side }}
  {{- if eq $side "server" }}
  dnsNames: [{{ include "berth.serviceHost" $ }}]
  {{- else }}
  commonName: kube-scheduler
  {{- end }}
  usages: [digital signature, {{ $side }} auth]
  duration: {{ $.Values.tls.certManager.duration }}
  privateKey:
    algorithm: ECDSA
  issuerRef: {{- toYaml $issuer | nindent 4 }}
{{- end }}
{{- end }}
