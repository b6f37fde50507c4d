{{/* Takes an `image` value and the tag to use if it has none. */}}
{{- define "berth.image" -}}
{{- $image := first . -}}
{{- if $image.digest -}}
image: {{ printf "%s@%s" $image.repository $image.digest | quote }}
{{- else -}}
image: {{ printf "%s:%s" $image.repository ($image.tag | default (last .)) | quote }}
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end -}}

{{/* Kubernetes tags its releases and pre-releases in full, and has no image for a vendor's suffix. */}}
{{- define "berth.schedulerTag" -}}
{{- $version := semver .Capabilities.KubeVersion.Version -}}
v{{ $version.Major }}.{{ $version.Minor }}.{{ $version.Patch }}
{{- with regexFind "^(alpha|beta|rc)\\.[0-9]+" $version.Prerelease }}-{{ . }}{{ end -}}
{{- end -}}

{{/* Three quarters of a memory quantity, in MiB. The rest is for buffers, code and young objects. */}}
{{- define "berth.heapMiB" -}}
{{- $units := dict "" 1 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 1024 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 -}}
{{- $unit := regexFind "[A-Za-z]*$" (toString .) -}}
{{- $mib := divf (mulf (trimSuffix $unit (toString .)) (get $units $unit | default 0)) 1048576 -}}
{{- if lt $mib 128.0 -}}
{{- fail (printf "resources.limits.memory must be at least 128Mi, not %v" .) -}}
{{- end -}}
{{- mulf $mib 0.75 | int -}}
{{- end -}}

{{/* OpenShift refuses an id outside the namespace's range, and assigns one to a pod that names none. */}}
{{- define "berth.podSecurityContext" -}}
{{- $context := .Values.podSecurityContext | default dict -}}
{{- $detected := .Capabilities.APIVersions.Has "security.openshift.io/v1" -}}
{{- if kindIs "bool" .Values.openShift | ternary .Values.openShift $detected -}}
{{- range $key := list "runAsUser" "runAsGroup" -}}
{{- /* Only the default goes, even from a copy of values.yaml. Any other id was chosen for this cluster. */ -}}
{{- if eq (get $context $key | int) 65532 -}}
{{- $context = omit $context $key -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toYaml $context -}}
{{- end -}}

{{/* What berth's pods and those of its Jobs have in common. */}}
{{- define "berth.podBasics" -}}
{{- /* A Service named berth would inject BERTH_PORT. */ -}}
enableServiceLinks: false
securityContext: {{- include "berth.podSecurityContext" . | nindent 2 }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $key }}
{{ $key }}: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
{{- end -}}

{{/* Takes the root context and the container's resources. */}}
{{- define "berth.env" -}}
{{- $env := (first .).Values.extraEnv | default list -}}
{{- with dig "limits" "memory" "" (last . | default dict) -}}
{{- $env = prepend $env (dict "name" "NODE_OPTIONS" "value" (printf "--max-old-space-size=%s" (include "berth.heapMiB" .))) -}}
{{- end -}}
{{- with $env -}}
env: {{- toYaml . | nindent 2 }}
{{- end -}}
{{- end -}}

{{/* Not empty if berth needs a certificate from a Secret. */}}
{{- define "berth.tlsSecret" -}}
{{- if not .Values.scheduler.enabled -}}
{{- .Values.tls.secretName | default (printf "%s-server" (include "berth.fullname" .)) -}}
{{- else if eq (include "berth.webhookIssuer" .) "cert-manager" -}}
{{ include "berth.fullname" . }}-server
{{- end -}}
{{- end -}}

{{- define "berth.container" -}}
{{- $issuer := include "berth.webhookIssuer" . -}}
name: berth
{{ include "berth.image" (list .Values.image .Chart.AppVersion) }}
args:
  - serve
  - --policy=/etc/berth/policy/policy.yaml
  - --mode={{ include "berth.mode" . }}
  - --port={{ .Values.extender.port }}
  - '--metrics-host={{ .Values.bindAddress }}'
  - --metrics-port={{ .Values.metrics.port }}
  - --log-level={{ .Values.logLevel }}
  {{- if include "berth.schedulerFile" . }}
  - --scheduler-config=/etc/kube-scheduler/config.yaml
  {{- end }}
  {{- if .Values.scheduler.enabled }}
  - --host=127.0.0.1
  - --scheduler-name={{ .Values.schedulerName }}
  {{- /* The scheduler's image stays at its release when the cluster is upgraded. */}}
  {{- with regexFind "^v?1\\.[0-9]+\\.[0-9]+" (.Values.scheduler.image.tag | default (include "berth.schedulerTag" .) | toString) }}
  - --kube-version={{ . }}
  {{- end }}
  {{- else }}
  - '--host={{ .Values.bindAddress }}'
  - --tls-cert-file=/etc/berth/tls/tls.crt
  - --tls-key-file=/etc/berth/tls/tls.key
  - --client-ca-file=/etc/berth/tls/ca.crt
  {{- end }}
  {{- if $issuer }}
  - '--webhook-host={{ .Values.bindAddress }}'
  - --webhook-port={{ .Values.admissionPolicy.webhookPort | int }}
  - '--webhook-namespaces={{ .Values.admissionPolicy.namespaceLabel }}=true,kubernetes.io/metadata.name notin ({{ include "berth.namespace" . }},kube-system)'
  {{- end }}
  {{- if eq $issuer "berth" }}
  - --webhook-configuration={{ include "berth.globalName" . }}
  {{- else if $issuer }}
  - --webhook-cert-file=/etc/berth/tls/tls.crt
  - --webhook-key-file=/etc/berth/tls/tls.key
  {{- end }}
  {{- range .Values.extraArgs }}
  - {{ quote . }}
  {{- end }}
{{- with include "berth.env" (list . .Values.resources) }}
{{ . }}
{{- end }}
ports:
  - name: metrics
    containerPort: {{ .Values.metrics.port }}
  {{- if not .Values.scheduler.enabled }}
  - name: extender
    containerPort: {{ .Values.extender.port }}
  {{- end }}
  {{- if $issuer }}
  - name: webhook
    containerPort: {{ .Values.admissionPolicy.webhookPort | int }}
  {{- end }}
{{- range $probe, $path := dict "startupProbe" "/readyz" "readinessProbe" "/readyz" "livenessProbe" "/healthz" }}
{{ $probe }}:
  httpGet:
    path: {{ $path }}
    port: {{ $.Values.metrics.port }}
  {{- with get $.Values $probe }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
{{- if $issuer }}
{{- /* The API server calls a terminating pod until its endpoint is gone. */}}
lifecycle:
  preStop:
    sleep:
      seconds: 5
{{- end }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - name: policy
    mountPath: /etc/berth/policy
    readOnly: true
  {{- if include "berth.schedulerFile" . }}
  - name: scheduler-config
    mountPath: /etc/kube-scheduler
    readOnly: true
  {{- end }}
  {{- if include "berth.tlsSecret" . }}
  - name: tls
    mountPath: /etc/berth/tls
    readOnly: true
  {{- end }}
  {{- with .Values.volumeMounts }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end -}}

{{- define "berth.schedulerContainer" -}}
{{- $scheduler := .Values.scheduler -}}
name: kube-scheduler
{{ include "berth.image" (list $scheduler.image (include "berth.schedulerTag" .)) }}
command: [kube-scheduler]
args:
  - --config=/etc/kube-scheduler/config.yaml
  - --bind-address=0.0.0.0
  - --secure-port={{ $scheduler.port }}
  {{- /* The lookup needs a RoleBinding in kube-system. Without it, that port takes tokens and no client certificates. */}}
  - --authentication-skip-lookup=true
  {{- range $scheduler.extraArgs }}
  - {{ quote . }}
  {{- end }}
ports:
  - name: scheduler
    containerPort: {{ $scheduler.port }}
readinessProbe:
  httpGet:
    scheme: HTTPS
    path: /healthz
    port: {{ $scheduler.port }}
  timeoutSeconds: 4
livenessProbe:
  httpGet:
    {{- if eq (include "berth.ignorable" .) "true" }}
    scheme: HTTPS
    path: /healthz
    port: {{ $scheduler.port }}
    {{- else }}
    {{- /* This asks berth: kube-scheduler must not keep the lease while berth alone is broken. */}}
    path: /healthz/scheduler
    port: {{ .Values.metrics.port }}
    {{- end }}
  {{- with $scheduler.livenessProbe }}{{ toYaml . | nindent 2 }}{{ end }}
resources: {{- toYaml $scheduler.resources | nindent 2 }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
volumeMounts:
  - name: scheduler-config
    mountPath: /etc/kube-scheduler
    readOnly: true
{{- end -}}
