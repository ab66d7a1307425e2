{{/* Short enough that "-executor-" and a target's name still fit in a DNS label. */}}
{{- define "deeprel.name" -}}
{{ ternary .Release.Name (print .Release.Name "-deeprel") (contains "deeprel" .Release.Name) | trunc 30 | trimSuffix "-" }}
{{- end }}

{{- define "deeprel.secret" -}}
{{ .Values.existingSecret | default (include "deeprel.name" .) }}
{{- end }}

{{- define "deeprel.tlsSecret" -}}
{{ .Values.tls.existingSecret | default (print (include "deeprel.name" .) "-tls") }}
{{- end }}

{{/* (list $ SERVICE [TAG_SUFFIX...]) */}}
{{- define "deeprel.image" -}}
{{- $ := first . -}}
{{- $tag := prepend (slice . 2) ($.Values.image.tag | default $.Chart.AppVersion) -}}
{{ $.Values.image.registry }}/deeprel-{{ index . 1 }}:{{ join "-" $tag | replace "+" "_" }}
{{- end }}

{{/* (list $ [COMPONENT [TARGET]]) */}}
{{- define "deeprel.selector" -}}
app.kubernetes.io/name: deeprel
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- if gt (len .) 1 }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}
{{- if gt (len .) 2 }}
deeprel.io/target: {{ index . 2 | quote }}
{{- end }}
{{- end }}

{{/* (list $ [COMPONENT [TARGET]]) */}}
{{- define "deeprel.metadata" -}}
{{- $ := first . -}}
name: {{ prepend (rest .) (include "deeprel.name" $) | join "-" }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "deeprel.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end }}
