{{- define "deeprel.database" -}}
{{- if eq .Values.postgresql.mode "bundled" -}}
- {name: DEEPREL_DATABASE, value: "postgresql://deeprel@{{ include "deeprel.name" . }}-postgresql/deeprel"}
{{ include "deeprel.fromSecret" (list "PGPASSWORD" (include "deeprel.secret" .) "postgresql-password") }}
{{- else -}}
{{ include "deeprel.fromSecret" (list "DEEPREL_DATABASE" .Values.postgresql.urlSecret.name .Values.postgresql.urlSecret.key) }}
{{- end }}
{{- end }}

{{- $who := list . "coordinator" }}
{{- $name := include "deeprel.name" . }}
{{- $image := include "deeprel.image" $who }}
{{- $args := list
  (printf "--matcher=%s-matcher:50051" $name)
  (printf "--synth=%s-synth:50051" $name)
  (printf "--kubernetes=%s" .Release.Namespace)
  (printf "--selector=app.kubernetes.io/name=deeprel,app.kubernetes.io/instance=%s" .Release.Name) }}
{{ include "deeprel.service" $who }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
spec:
  {{- /* The store has one writer, and the old one must be gone before the tables change. */}}
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "deeprel.selector" $who | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "deeprel.selector" $who | nindent 8 }}
    spec:
      {{- include "deeprel.serverPod" (list . .Values.coordinator) | nindent 6 }}
      serviceAccountName: {{ $name }}-coordinator
      {{- /* Not a hook: one before the install would wait for a database that is yet to come. */}}
      initContainers:
        - name: migrate
          {{- include "deeprel.container" (list . .Values.coordinator $image) | nindent 10 }}
          args: [--migrate, --log-format={{ .Values.logFormat }}]
          env:
            {{- range .Values.coordinator.env }}
            - {{ toJson . }}
            {{- end }}
            {{- include "deeprel.database" . | nindent 12 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      containers:
        - name: coordinator
          {{- include "deeprel.server" (list . .Values.coordinator $image $args) | nindent 10 }}
            {{- include "deeprel.database" . | nindent 12 }}
            {{- /* For the command line, under `kubectl exec`. */}}
            - {name: DEEPREL_SERVER, value: "127.0.0.1:50051"}
          volumeMounts:
            {{- include "deeprel.mounts" . | nindent 12 }}
      volumes:
        {{- include "deeprel.volumes" (list . "ca.crt" "tls.crt" "tls.key") | nindent 8 }}
