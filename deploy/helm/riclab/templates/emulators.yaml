{{- $secrets := dict "agent" (list "ca.crt") "lab" (list "tls.crt" "tls.key") }}
{{- /* A change to an xApp's code must not start the networks over. */}}
{{- $networkFiles := dict }}
{{- range $file, $text := .Values.files }}
{{- if not (hasSuffix ".py" $file) }}
{{- $_ := set $networkFiles $file $text }}
{{- end }}
{{- end }}
{{- $seen := dict }}
{{- range .Values.networks }}
{{- $network := include "riclab.networkName" . }}
{{- if hasKey $seen $network }}
{{- fail (printf "two networks are called %s: give each a `name` of its own" $network) }}
{{- end }}
{{- $_ := set $seen $network true }}
{{- if and (regexMatch "^[^/]+\\.ya?ml$" .scenario) (not (hasKey ($.Values.files | default dict) .scenario)) }}
{{- fail (printf "the scenario %s is not in `files`: add --set-file 'files.%s=%s'" .scenario (replace "." "\\." .scenario) .scenario) }}
{{- end }}
{{- $name := include "riclab.emulatorName" (list $ .) }}
{{- $labels := printf "%s\nriclab/network: %q" (include "riclab.labels" (list $ "emulator")) $network }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  replicas: 1
  strategy: {type: Recreate}  # The broker takes one network of a name.
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations:
        {{- include "riclab.podAnnotations" $ | nindent 8 }}
        checksum/files: {{ toJson $networkFiles | sha256sum | quote }}
    spec:
      {{- include "riclab.pod" $ | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - {{- include "riclab.container" (list $ "emulator") | nindent 10 }}
          args:
            - {{ include "riclab.literal" .scenario }}
            - --name={{ $network }}
            - --ric={{ include "riclab.prefix" $ }}-broker:36421
            {{- if hasKey . "seed" }}
            - --seed={{ int64 .seed }}
            {{- end }}
            {{- include "riclab.settings" (list "" .set) | indent 12 }}
          workingDir: /files
          ports:
            - {name: lab, containerPort: 36422}
          {{- include "riclab.probes" "tcpSocket: {port: lab}" | nindent 10 }}
          volumeMounts:
            - {name: secrets, mountPath: /secrets, readOnly: true}
            - {name: files, mountPath: /files, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        {{- include "riclab.secretVolume" (list $ $secrets) | nindent 8 }}
        - {name: files, configMap: {name: {{ include "riclab.prefix" $ }}-files}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- $labels | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: lab, port: 36422, targetPort: lab}
{{- end }}

{{- /*
Takes the start of a key and a tree of settings, and gives a --set for each leaf.
Text goes as it is, to be read as on the command line: Helm's own --set leaves 0.5 as text.
*/}}
{{- define "riclab.settings" }}
{{- $start := first . }}
{{- range $key, $value := last . }}
{{- if and (kindIs "map" $value) $value }}
{{- include "riclab.settings" (list (printf "%s%s." $start $key) $value) }}
{{- else }}
{{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
- {{ include "riclab.literal" (printf "--set=%s%s=%s" $start $key $text) }}
{{- end }}
{{- end }}
{{- end }}
