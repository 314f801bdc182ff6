apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "riclab.prefix" . }}-files
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "riclab.labels" (list . "files") | nindent 4 }}
data: {{ .Values.files | default dict | toJson }}
