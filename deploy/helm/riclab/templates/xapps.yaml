{{- /* What the SMO needs to run xApps as pods. ric/smo/runtimes/kube/settings.py reads these settings. */}}
{{- define "riclab.releaseSettings" }}
{{- $prefix := include "riclab.prefix" . -}}
namespace: {{ .Release.Namespace | quote }}
release: {{ .Release.Name | quote }}
prefix: {{ quote $prefix }}
smo: {{ $prefix }}-smo:8080
token_secret: {{ $prefix }}-xapps
pods:
  image: {{ include "riclab.image" . | quote }}
  pull_policy: {{ .Values.image.pullPolicy }}
  pull_secrets: {{ include "riclab.pullSecrets" . }}
  service_account: {{ $prefix }}-xapps
  resources: {{ .Values.resources.xapp | default dict | toJson }}
  node_selector: {{ .Values.nodeSelector | default dict | toJson }}
  tolerations: {{ .Values.tolerations | default list | toJson }}
claims:
  size: {{ quote .Values.storage.xappSize }}
  storage_class: {{ .Values.storage.className | default "" | quote }}
  owner: {{ $prefix }}-state
{{- end }}

{{- $prefix := include "riclab.prefix" . }}
{{- $labels := include "riclab.labels" (list . "smo") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $prefix }}-smo
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
data:
  release.json: {{ include "riclab.releaseSettings" . | fromYaml | toJson | toJson }}
---
# The SMO puts each xApp's token here. It owns their pods, so that they go with the release.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $prefix }}-xapps
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $prefix }}-xapps
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $prefix }}-smo
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $prefix }}-smo
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, create, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, create, delete]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ $prefix }}-xapps], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $prefix }}-smo
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $prefix }}-smo}
subjects:
  - {kind: ServiceAccount, name: {{ $prefix }}-smo, namespace: {{ .Release.Namespace | quote }}}
