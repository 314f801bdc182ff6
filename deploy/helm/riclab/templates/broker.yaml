{{- $name := printf "%s-broker" (include "riclab.prefix" .) }}
{{- $labels := include "riclab.labels" (list . "broker") }}
{{- $secrets := dict "bus" (list "curve.key" "tls.crt" "tls.key") "agent" list "lab" list }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}  # Networks and xApps must all meet in one broker.
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{- include "riclab.podAnnotations" . | nindent 8 }}
    spec:
      {{- include "riclab.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - {{- include "riclab.container" (list . "broker") | nindent 10 }}
          ports:
            - {name: e2, containerPort: 36421}
            - {name: bus, containerPort: 4560}
          {{- include "riclab.probes" "tcpSocket: {port: bus}" | nindent 10 }}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        {{- include "riclab.secretVolume" (list . $secrets) | nindent 8 }}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: e2, port: 36421, targetPort: e2}
    - {name: bus, port: 4560, targetPort: bus}
