{{/* What kube-scheduler must be told in either layout. A test compares it with `berth scheduler-config`. */}}

{{- define "berth.mode" -}}
{{- .Values.mode | default (.Values.scheduler.enabled | ternary "decide" "advise") -}}
{{- end -}}

{{- define "berth.ignorable" -}}
{{- kindIs "bool" .Values.extender.ignorable | ternary .Values.extender.ignorable (not .Values.scheduler.enabled) -}}
{{- end -}}

{{- define "berth.extenderUrl" -}}
{{- $host := .Values.service.clusterIP | default (include "berth.serviceHost" .) -}}
{{- if .Values.scheduler.enabled -}}
http://127.0.0.1
{{- else -}}
https://{{ contains ":" $host | ternary (printf "[%s]" $host) $host }}
{{- end -}}
:{{ .Values.extender.port }}
{{- end -}}

{{- define "berth.registration" -}}
{{- if not (kindIs "invalid" .Values.scheduler.percentageOfNodesToScore) -}}
percentageOfNodesToScore: {{ .Values.scheduler.percentageOfNodesToScore }}
{{ end -}}
profiles:
  - schedulerName: {{ .Values.scheduler.enabled | ternary .Values.schedulerName "default-scheduler" | quote }}
    {{- $plugins := dict }}
    {{- range $point := eq (include "berth.mode" .) "decide" | ternary (list "preScore" "score") list }}
    {{- $_ := set $plugins $point (dict "disabled" (list (dict "name" "*"))) }}
    {{- end }}
    {{- range $point := not (not .Values.scheduler.delegateFilters) | ternary (list "preFilter" "filter") list }}
    {{- $_ := set $plugins $point (dict "disabled" (list (dict "name" "InterPodAffinity") (dict "name" "PodTopologySpread"))) }}
    {{- end }}
    {{- $weighted := list }}
    {{- range $name, $weight := .Values.scheduler.weights }}
    {{- $weighted = append $weighted (dict "name" $name "weight" (int $weight)) }}
    {{- end }}
    {{- with $weighted }}
    {{- $_ := set $plugins "multiPoint" (dict "enabled" .) }}
    {{- end }}
    {{- with $plugins }}
    plugins: {{- toYaml . | nindent 6 }}
    {{- end }}
    {{- with .Values.scheduler.pluginConfig }}
    pluginConfig: {{- toYaml . | nindent 6 }}
    {{- end }}
extenders:
  - urlPrefix: {{ include "berth.extenderUrl" . }}
    filterVerb: filter
    prioritizeVerb: prioritize
    bindVerb: bind
    preemptVerb: preempt
    weight: {{ int .Values.extender.weight }}
    nodeCacheCapable: true
    ignorable: {{ include "berth.ignorable" . }}
    httpTimeout: 5s
    {{- if not .Values.scheduler.enabled }}
    tlsConfig:
      serverName: {{ include "berth.serviceHost" . }}
      caFile: /etc/kubernetes/berth/ca.crt
      certFile: /etc/kubernetes/berth/tls.crt
      keyFile: /etc/kubernetes/berth/tls.key
    {{- end }}
{{- end -}}

{{/* The lease is named after the scheduler, so two releases of one scheduler name in a namespace never both lead. */}}
{{- define "berth.schedulerConfig" -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
clientConnection:
  qps: {{ int .Values.scheduler.qps }}
  burst: {{ int .Values.scheduler.burst }}
leaderElection:
  leaderElect: {{ .Values.scheduler.leaderElect }}
  resourceName: {{ .Values.schedulerName | quote }}
  resourceNamespace: {{ include "berth.namespace" . | quote }}
{{ include "berth.registration" . }}
{{- end -}}

{{/* The file that berth reads, if any. Behind a Service it holds only the settings in the values. */}}
{{- define "berth.schedulerFile" -}}
{{- if .Values.scheduler.enabled -}}
{{ include "berth.schedulerConfig" . }}
{{- else if or .Values.scheduler.pluginConfig .Values.scheduler.weights -}}
{{- $profile := first (include "berth.registration" . | fromYaml).profiles -}}
{{- $_ := set $profile "plugins" (pick ($profile.plugins | default dict) "multiPoint") -}}
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles: {{- list $profile | toYaml | nindent 2 }}
{{- end -}}
{{- end -}}
