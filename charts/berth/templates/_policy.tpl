{{/* The policy as a map in YAML, with its header. */}}
{{- define "berth.policy" -}}
{{- $policy := .Values.policy | default dict -}}
{{- if kindIs "string" $policy -}}
{{- $policy = fromYaml $policy -}}
{{- end -}}
{{- merge (deepCopy $policy) (dict "apiVersion" "berth/v1" "kind" "Policy") | toYaml -}}
{{- end -}}

{{/* Text stays as it is, with its order and line numbers, unless it only lacks the header. */}}
{{- define "berth.policyFile" -}}
{{- $given := kindIs "string" .Values.policy | ternary .Values.policy "" | fromYaml -}}
{{- if or $given.Error (and $given.apiVersion $given.kind) -}}
{{- .Values.policy -}}
{{- else -}}
{{- include "berth.policy" . -}}
{{- end -}}
{{- end -}}

{{/* Not empty if NodeLoad is in use and has no Prometheus. It passes over what is malformed: the hook reports that. */}}
{{- define "berth.usesMetricsApi" -}}
{{- $policy := include "berth.policy" . | fromYaml -}}
{{- if not (and (kindIs "map" $policy.nodeLoad) $policy.nodeLoad.prometheus) -}}
{{- range $profile := append (kindIs "slice" $policy.profiles | ternary $policy.profiles list) $policy -}}
{{- range $side := list "filters" "scores" -}}
{{- if and (kindIs "map" $profile) (kindIs "map" (get $profile $side)) -}}
{{- range $name, $settings := get $profile $side -}}
{{- $rule := and (kindIs "map" $settings) $settings.rule | default $name -}}
{{- if and (ne (toString $settings) "false") (eq (toString $rule | lower) "nodeload") }}true{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
