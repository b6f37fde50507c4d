{{- define "berth.name" -}}
{{- .Values.nameOverride | default .Chart.Name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* Short enough to take a suffix. */}}
{{- define "berth.fullname" -}}
{{- $name := include "berth.name" . -}}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) -}}
{{- .Values.fullnameOverride | default $joined | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "berth.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace -}}
{{- end -}}

{{/* For objects outside the release's namespace, where two releases of one name would collide. */}}
{{- define "berth.globalName" -}}
{{ include "berth.fullname" . }}.{{ include "berth.namespace" . }}
{{- end -}}

{{- define "berth.serviceHost" -}}
{{ include "berth.fullname" . }}.{{ include "berth.namespace" . }}.svc
{{- end -}}

{{- define "berth.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "berth.fullname" .) -}}
{{- else -}}
{{- required "serviceAccount.create=false needs serviceAccount.name" .Values.serviceAccount.name -}}
{{- end -}}
{{- end -}}

{{- define "berth.selectorLabels" -}}
app.kubernetes.io/name: {{ include "berth.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: extender
{{- end -}}

{{/* Takes the root context, then maps of further labels. */}}
{{- define "berth.labels" -}}
{{- $ := first . -}}
{{- $labels := dict
  "app.kubernetes.io/name" (include "berth.name" $)
  "app.kubernetes.io/instance" $.Release.Name
  "app.kubernetes.io/version" $.Chart.AppVersion
  "app.kubernetes.io/managed-by" $.Release.Service
  "helm.sh/chart" (printf "%s-%s" $.Chart.Name $.Chart.Version | replace "+" "_") -}}
{{- range prepend (rest .) $.Values.commonLabels -}}
{{- $labels = mergeOverwrite $labels (. | default dict) -}}
{{- end -}}
{{- toYaml $labels -}}
{{- end -}}

{{/* Takes the root context and a suffix for the name. */}}
{{- define "berth.metadata" -}}
{{- $ := first . -}}
name: {{ include "berth.fullname" $ }}{{ last . }}
namespace: {{ include "berth.namespace" $ | quote }}
labels: {{- include "berth.labels" (list $) | nindent 2 }}
{{- end -}}
