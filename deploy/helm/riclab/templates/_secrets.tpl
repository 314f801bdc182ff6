{{/* Takes the root and one of api, bus, agent and lab. */}}
{{- define "riclab.secretName" -}}
{{ get (first .).Values.secrets (last .) | default (printf "%s-%s" (include "riclab.prefix" (first .)) (last .)) }}
{{- end }}

{{/*
As JSON, the data of each Secret that is not the user's own: what the cluster has, or else new.
It is made once, since every call would otherwise draw other keys.
*/}}
{{- define "riclab.secretData" -}}
{{- if not (hasKey .Values "_secretData") -}}
  {{- if ne (empty .Values.secrets.bus) (empty .Values.secrets.agent) -}}
    {{- fail "give both secrets.bus and secrets.agent, or neither: one has the ca.crt for the other's certificate" -}}
  {{- end -}}
  {{- $all := dict -}}
  {{- range $kind := list "api" "bus" "lab" "agent" -}}
    {{- if not (get $.Values.secrets $kind) -}}
      {{- $found := lookup "v1" "Secret" $.Release.Namespace (include "riclab.secretName" (list $ $kind)) -}}
      {{- $data := $found.data | default dict -}}
      {{- $_ := set $data "token" ($data.token | default (randAlphaNum 32 | b64enc)) -}}
      {{- if eq $kind "agent" -}}
        {{- $_ := set $data "ca.crt" (get $all.bus "tls.crt") -}}
      {{- else if not (hasKey $data "tls.crt") -}}
        {{- /* A certificate with this subject is checked for this name, whatever the host. */ -}}
        {{- $made := genSelfSignedCert "riclab" (list "127.0.0.1") (list "riclab" "localhost") 3650 -}}
        {{- $_ := set $data "tls.crt" (b64enc $made.Cert) -}}
        {{- $_ := set $data "tls.key" (b64enc $made.Key) -}}
        {{- if eq $kind "bus" -}}
          {{- /* Any 40 letters and digits are a key in Z85. */ -}}
          {{- $_ := set $data "curve.key" (randAlphaNum 40 | b64enc) -}}
        {{- else -}}
          {{- $_ := set $data "ca.crt" (b64enc $made.Cert) -}}
        {{- end -}}
      {{- end -}}
      {{- $_ := set $all $kind $data -}}
    {{- end -}}
  {{- end -}}
  {{- $_ := set .Values "_secretData" $all -}}
{{- end -}}
{{ toJson .Values._secretData }}
{{- end }}

{{/* Takes the root, and for each kind of secret the files that encryption needs. A pod gets no others. */}}
{{- define "riclab.secretVolume" -}}
{{- $root := first . -}}
- name: secrets
  projected:
    defaultMode: 0440
    sources:
      {{- range $kind, $keys := last . }}
      - secret:
          name: {{ include "riclab.secretName" (list $root $kind) | quote }}
          items:
            - {key: token, path: {{ $kind }}/token}
            {{- if not $root.Values.plaintext }}
            {{- range $keys }}
            - {key: {{ . }}, path: {{ $kind }}/{{ . }}}
            {{- end }}
            {{- end }}
      {{- end }}
{{- end }}
