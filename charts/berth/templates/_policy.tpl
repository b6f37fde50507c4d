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

{{/* A map from "filters" and "scores" to the rules in use. It passes over what is malformed: the hook reports that. */}}
{{- define "berth.rulesInUse" -}}
{{- $found := dict "filters" list "scores" list -}}
{{- $profiles := (include "berth.policy" . | fromYaml).profiles -}}
{{- range $profile := kindIs "slice" $profiles | ternary $profiles list -}}
{{- range $side := list "filters" "scores" -}}
{{- if and (kindIs "map" $profile) (kindIs "map" (get $profile $side)) -}}
{{- range $name, $settings := get $profile $side -}}
{{- if ne (toString $settings) "false" -}}
{{- $rule := and (kindIs "map" $settings) $settings.rule | default $name -}}
{{- $use := dict "name" (lower $name) "rule" (toString $rule | lower) -}}
{{- $_ := set $found $side (append (get $found $side) $use) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toYaml $found -}}
{{- end -}}

{{/* Not empty if berth may refuse nodes that kube-scheduler passes. */}}
{{- define "berth.hasOwnFilters" -}}
{{- $upstream := (.Files.Get "files/upstream-filters.yaml" | fromYaml).names -}}
{{- range (include "berth.rulesInUse" . | fromYaml).filters -}}
{{- if not (has .name $upstream) }}true{{ end -}}
{{- end -}}
{{- end -}}

{{/* Not empty if NodeLoad is in use and has no Prometheus. */}}
{{- define "berth.usesMetricsApi" -}}
{{- $load := (include "berth.policy" . | fromYaml).nodeLoad -}}
{{- $uses := include "berth.rulesInUse" . | fromYaml -}}
{{- if not (and (kindIs "map" $load) $load.prometheus) -}}
{{- range concat $uses.filters $uses.scores -}}
{{- if eq .rule "nodeload" }}true{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
