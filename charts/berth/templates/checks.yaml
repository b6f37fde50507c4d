{{- /* Combinations of values that cannot work. It renders nothing. */ -}}
{{- $ports := list .Values.extender.port .Values.metrics.port -}}
{{- if .Values.scheduler.enabled -}}
  {{- $ports = append $ports .Values.scheduler.port -}}
  {{- if has .Values.schedulerName (list "default-scheduler" "kube-scheduler") -}}
    {{- fail "schedulerName must differ from the name and the lease of the cluster's own scheduler" -}}
  {{- end -}}
  {{- if and (not .Values.scheduler.leaderElect) (gt (int .Values.replicaCount) 1) -}}
    {{- fail "more than one replica needs scheduler.leaderElect=true" -}}
  {{- end -}}
{{- else -}}
  {{- if eq (not .Values.tls.secretName) (not .Values.tls.certManager.enabled) -}}
    {{- fail "scheduler.enabled=false needs mutual TLS: set either tls.secretName or tls.certManager.enabled" -}}
  {{- end -}}
  {{- if .Values.admissionPolicy.enabled -}}
    {{- fail "admissionPolicy.enabled needs scheduler.enabled=true: no scheduler would take the pods" -}}
  {{- end -}}
{{- end -}}
{{- if and .Values.scheduler.delegateFilters (or (not .Values.scheduler.enabled) (eq (include "berth.ignorable" .) "true")) -}}
  {{- fail "scheduler.delegateFilters needs the chart's scheduler and extender.ignorable=false: nobody else checks those filters" -}}
{{- end -}}
{{- if and .Values.admissionPolicy.enabled .Values.admissionPolicy.addGate (not (.Values.gate).enabled) -}}
  {{- fail "admissionPolicy.addGate needs gate.enabled=true" -}}
{{- end -}}
{{- if include "berth.webhookIssuer" . -}}
  {{- $ports = append $ports (.Values.admissionPolicy.webhookPort | int | toString) -}}
{{- end -}}
{{- if and .Values.hostNetwork (has "10250" (toStrings $ports)) -}}
  {{- fail "with hostNetwork, port 10250 is the kubelet's: set admissionPolicy.webhookPort to another, such as 10260" -}}
{{- end -}}
{{- if ne (len $ports) (toStrings $ports | uniq | len) -}}
  {{- fail "extender.port, metrics.port, scheduler.port and admissionPolicy.webhookPort must differ" -}}
{{- end -}}
