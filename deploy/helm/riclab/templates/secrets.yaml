{{- range $kind, $data := include "riclab.secretData" . | fromJson }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "riclab.secretName" (list $ $kind) }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "riclab.labels" (list $ "secret") | nindent 4 }}
data: {{ toJson $data }}
{{- end }}
