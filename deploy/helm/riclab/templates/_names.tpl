{{/* TEXT if it fits in LENGTH and may start a Service's name. Otherwise its start, with a digest of the whole. */}}
{{- define "riclab.short" -}}
{{- if and (le (len .text) .length) (regexMatch "^[a-z][a-z0-9-]*$" .text) -}}
{{ .text }}
{{- else -}}
{{- $start := regexReplaceAll "^([0-9])" (replace "." "-" .text) "r${1}" | trunc (sub .length 7 | int) -}}
{{ $start }}-{{ sha256sum .text | trunc 6 }}
{{- end -}}
{{- end }}

{{/* The start of the name of each of the release's objects. */}}
{{- define "riclab.prefix" -}}
{{ include "riclab.short" (dict "text" .Release.Name "length" 30) }}
{{- end }}

{{/* Takes the root and a component. ric/smo/runtimes/kube/labels.py has the same. */}}
{{- define "riclab.labels" -}}
app.kubernetes.io/name: riclab
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "riclab.image" -}}
{{- $tag := .Values.image.tag -}}
{{- /* YAML reads 1.0 as the number 1. An upgrade also gets a number for what --set once gave. */ -}}
{{- if and (kindIs "float64" $tag) .Release.IsInstall -}}
{{- fail "image.tag is a number, which may have lost a zero: put it in quotes" -}}
{{- end -}}
{{ .Values.image.repository }}:{{ kindIs "string" $tag | ternary $tag (int64 $tag) }}
{{- end }}

{{/* As JSON, a list of names. */}}
{{- define "riclab.pullSecrets" -}}
{{- $names := list -}}
{{- range .Values.imagePullSecrets -}}
{{- if kindIs "string" . }}{{ $names = append $names . }}{{ else }}{{ $names = append $names .name }}{{ end -}}
{{- end -}}
{{ toJson $names }}
{{- end }}

{{/* Takes a network's values. By default it is named after its scenario. */}}
{{- define "riclab.networkName" -}}
{{- $stem := base .scenario | trimSuffix (ext .scenario) | lower -}}
{{ .name | default (regexReplaceAll "[^a-z0-9]+" $stem "-" | trunc 58 | trimAll "-") | default "unnamed" }}
{{- end }}

{{/* Takes the root and a network's values. */}}
{{- define "riclab.emulatorName" -}}
{{- $name := printf "emulator-%s" (include "riclab.networkName" (last .)) -}}
{{ include "riclab.prefix" (first .) }}-{{ include "riclab.short" (dict "text" $name "length" 32) }}
{{- end }}

{{/* A container's argument. Kubernetes would replace $(NAME) by a variable, and $$ by $. */}}
{{- define "riclab.literal" -}}
{{ replace "$" "$$" . | toJson }}
{{- end }}
