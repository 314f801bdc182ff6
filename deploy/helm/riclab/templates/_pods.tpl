{{/* A service reads its secrets only as it starts, so new ones need a new pod. */}}
{{- define "riclab.podAnnotations" -}}
checksum/secrets: {{ include "riclab.secretData" . | sha256sum | quote }}
{{- end }}

{{/* What every service's pod has. With "riclab.container", it passes the `restricted` level of Pod Security. */}}
{{- define "riclab.pod" -}}
enableServiceLinks: false
terminationGracePeriodSeconds: 10
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with include "riclab.pullSecrets" . | fromJsonArray }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes the root and a component. Its `args` follow. */}}
{{- define "riclab.container" -}}
{{- $root := first . -}}
name: {{ last . }}
image: {{ include "riclab.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
command: [riclab, serve, {{ last . }}, --secrets=/secrets, --host=0.0.0.0{{ if $root.Values.plaintext }}, --plaintext{{ end }}]
env:
  - {name: RICLAB_TERMINATION_FILE, value: /dev/termination-log}
  - {name: OPENBLAS_NUM_THREADS, value: "1"}
resources: {{ get $root.Values.resources (last .) | default dict | toJson }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* Takes a probe's action. A service is ready once it has started, and is started again after a minute's silence. */}}
{{- define "riclab.probes" -}}
startupProbe: { {{- . }}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 600}
livenessProbe: { {{- . }}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 6}
{{- end }}
