{{- /* Takes the root, a component, and for each of its ports the components that may dial it. */}}
{{- define "riclab.networkPolicy" }}
{{- $root := index . 0 }}
{{- $component := index . 1 -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "riclab.prefix" $root }}-{{ $component }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels: {{- include "riclab.labels" (list $root $component) | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "riclab.labels" (list $root $component) | nindent 6 }}
  policyTypes: [Ingress]
  {{- with index . 2 }}
  ingress:
    {{- range $port, $clients := . }}
    - ports: [{port: {{ $port }}}]
      from:
        {{- range $clients }}
        - podSelector:
            matchLabels: {{- include "riclab.labels" (list $root .) | nindent 14 }}
        {{- end }}
    {{- end }}
  {{- end }}
{{- end }}

{{- if .Values.networkPolicies }}
{{ include "riclab.networkPolicy" (list . "broker" (dict "36421" (list "emulator" "gateway") "4560" (list "smo" "xapp"))) }}
---
{{ include "riclab.networkPolicy" (list . "emulator" (dict "36422" (list "smo"))) }}
---
{{ include "riclab.networkPolicy" (list . "smo" (dict "8080" (list "xapp" "restorer"))) }}
---
{{ include "riclab.networkPolicy" (list . "xapp" dict) }}
{{- if .Values.gateway.enabled }}
---
{{ include "riclab.networkPolicy" (list . "gateway" dict) }}
  ingress:
    - ports: [{port: 36421, protocol: SCTP}]
      from:
        {{- range .Values.gateway.allow }}
        - ipBlock: {cidr: {{ . }}{{ if not (contains "/" .) }}/32{{ end }}}
        {{- end }}
{{- end }}
{{- end }}
