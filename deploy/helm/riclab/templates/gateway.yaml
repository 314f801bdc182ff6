{{- if .Values.gateway.enabled }}
{{- if not .Values.gateway.allow }}
{{- fail "gateway.allow must list the networks that base stations connect from, such as 192.0.2.0/24" }}
{{- end }}
{{- $name := printf "%s-gateway" (include "riclab.prefix" .) }}
{{- $labels := include "riclab.labels" (list . "gateway") }}
{{- $service := .Values.gateway.service }}
{{- if and $service.nodePort (eq $service.type "ClusterIP") }}
{{- fail "gateway.service.nodePort needs the gateway.service.type NodePort or LoadBalancer" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}  # The broker takes one network of a name.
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
        # It has no probe, since Kubernetes has none for SCTP.
        - {{- include "riclab.container" (list . "gateway") | nindent 10 }}
          args:
            - --ric={{ include "riclab.prefix" . }}-broker:36421
            - --name={{ .Values.gateway.name }}
            {{- range .Values.gateway.allow }}
            - --allow={{ . }}
            {{- end }}
            {{- range .Values.gateway.cells }}
            - --cell={{ . }}
            {{- end }}
            {{- range .Values.gateway.slices }}
            - --slice={{ . }}
            {{- end }}
          ports:
            - {name: e2ap, containerPort: 36421, protocol: SCTP}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        {{- include "riclab.secretVolume" (list . (dict "agent" (list "ca.crt"))) | nindent 8 }}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  type: {{ $service.type }}
  {{- if ne $service.type "ClusterIP" }}
  externalTrafficPolicy: Local  # Or the gateway would see a node's address in place of the base station's.
  {{- end }}
  selector: {{- $labels | nindent 4 }}
  ports:
    - name: e2ap
      protocol: SCTP
      port: {{ $service.port }}
      targetPort: e2ap
      {{- with $service.nodePort }}
      nodePort: {{ . }}
      {{- end }}
{{- end }}
