{{- $prefix := include "riclab.prefix" . }}
{{- $name := printf "%s-smo" $prefix }}
{{- $labels := include "riclab.labels" (list . "smo") }}
{{- $secrets := dict "api" (list "tls.crt" "tls.key" "ca.crt") "bus" (list "curve.key") "lab" (list "ca.crt") }}
{{- $scheme := .Values.plaintext | default false | ternary "HTTP" "HTTPS" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}  # One SMO at a time may have the state.
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        {{- include "riclab.podAnnotations" . | nindent 8 }}
        checksum/release: {{ include "riclab.releaseSettings" . | sha256sum | quote }}
        # These three are for `riclab login --kubernetes`.
        riclab/api-secret: {{ include "riclab.secretName" (list . "api") | quote }}
        riclab/host: {{ $name }}
        riclab/scheme: {{ lower $scheme }}
    spec:
      {{- include "riclab.pod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      containers:
        - {{- include "riclab.container" (list . "smo") | nindent 10 }}
          args:
            - --state=/state
            - --history-mb={{ int64 .Values.storage.historyMb }}
            - --kubernetes=/release/release.json
            - --bus={{ $prefix }}-broker:4560
            {{- range .Values.networks }}
            - --lab={{ include "riclab.emulatorName" (list $ .) }}:36422
            {{- end }}
            {{- if kindIs "slice" .Values.xapps }}
            {{- range .Values.xapps }}
            - {{ include "riclab.literal" (printf "--xapp=%s" .) }}
            {{- end }}
            {{- else if .Values.networks }}
            - {{ include "riclab.literal" (printf "--scenario=%s" (first .Values.networks).scenario) }}
            {{- end }}
          workingDir: /files
          ports:
            - {name: api, containerPort: 8080}
          {{- include "riclab.probes" (printf "httpGet: {path: /health, port: api, scheme: %s}" $scheme) | nindent 10 }}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: files, mountPath: /files, readOnly: true}
            - {name: release, mountPath: /release, readOnly: true}
            - {name: state, mountPath: /state}
            - {name: tmp, mountPath: /tmp}
      volumes:
        {{- include "riclab.secretVolume" (list . $secrets) | nindent 8 }}
        - {name: files, configMap: {name: {{ $prefix }}-files}}
        - {name: release, configMap: {name: {{ $name }}}}
        - {name: state, persistentVolumeClaim: {claimName: {{ $prefix }}-state}}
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
    - {name: api, port: 8080, targetPort: api}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ $prefix }}-state
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
  {{- if .Values.storage.keep }}
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.storage.size }}}
