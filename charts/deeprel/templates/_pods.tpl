{{/* What every pod has. (list $ SETTINGS USER_ID) */}}
{{- define "deeprel.pod" -}}
{{- $ := first . -}}
{{- $user := index . 2 -}}
{{- /* A Service named deeprel-... would otherwise add DEEPREL_ variables. */ -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: {{ $user }}
  runAsGroup: {{ $user }}
  fsGroup: {{ $user }}
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- range $key, $value := pick (index . 1) "nodeSelector" "tolerations" "affinity" "runtimeClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- end }}

{{/* What every container has. (list $ SETTINGS IMAGE) */}}
{{- define "deeprel.container" -}}
image: {{ index . 2 | quote }}
imagePullPolicy: {{ (first .).Values.image.pullPolicy }}
resources: {{ toJson (index . 1).resources }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* (list VARIABLE SECRET KEY) */}}
{{- define "deeprel.fromSecret" -}}
- name: {{ first . }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 | quote }}}
{{- end }}

{{/* The variables with which a container serves or calls a service. */}}
{{- define "deeprel.credentials" -}}
{{ include "deeprel.fromSecret" (list "DEEPREL_TOKEN" (include "deeprel.secret" .) "token") }}
{{- if .Values.tls.enabled }}
- {name: DEEPREL_TLS_CA, value: /tls/ca.crt}
- {name: DEEPREL_TLS_NAME, value: {{ quote .Values.tls.serverName }}}
{{- end }}
{{- end }}

{{- define "deeprel.mounts" -}}
- {name: tmp, mountPath: /tmp}
{{- if .Values.tls.enabled }}
- {name: tls, mountPath: /tls, readOnly: true}
{{- end }}
{{- end }}

{{/* (list $ TLS_FILE...) */}}
{{- define "deeprel.volumes" -}}
- {name: tmp, emptyDir: {}}
{{- if (first .).Values.tls.enabled }}
- name: tls
  secret:
    secretName: {{ include "deeprel.tlsSecret" (first .) | quote }}
    items:
      {{- range rest . }}
      - {key: {{ . }}, path: {{ . }}}
      {{- end }}
{{- end }}
{{- end }}

{{/* A volume claim from a `storage` value. */}}
{{- define "deeprel.claim" -}}
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: {{ quote .size }}}
  {{- with .className }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
