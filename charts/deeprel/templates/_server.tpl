{{/* The pod of one of our four services, less its containers and volumes. (list $ SETTINGS) */}}
{{- define "deeprel.serverPod" -}}
{{ include "deeprel.pod" (append . 10001) }}
terminationGracePeriodSeconds: {{ add (first .).Values.drainSeconds 15 }}
{{- end }}

{{/* Its container. It ends in `env`, to which the caller may add. (list $ SETTINGS IMAGE ARGS) */}}
{{- define "deeprel.server" -}}
{{- $ := first . -}}
{{- $settings := index . 1 -}}
{{ include "deeprel.container" . }}
args:
  - --listen=0.0.0.0:50051
  - --health=0.0.0.0:50052
  - --metrics=0.0.0.0:9090
  - --log-format={{ $.Values.logFormat }}
  - --drain-seconds={{ $.Values.drainSeconds }}
  {{- if $.Values.tls.enabled }}
  - --tls-cert=/tls/tls.crt
  - --tls-key=/tls/tls.key
  {{- end }}
  {{- range concat (index . 3) ($settings.args | default list) }}
  - {{ quote . }}
  {{- end }}
ports:
  - {name: grpc, containerPort: 50051}
  - {name: health, containerPort: 50052}
  - {name: metrics, containerPort: 9090}
{{- /* The kubelet's gRPC probes cannot speak TLS, hence a port of their own. */}}
startupProbe: {grpc: {port: 50052}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 300}
readinessProbe: {grpc: {port: 50052}, periodSeconds: 5, timeoutSeconds: 10}
livenessProbe: {grpc: {port: 50052}, periodSeconds: 20, timeoutSeconds: 20, failureThreshold: 6}
env:
  {{- include "deeprel.credentials" $ | nindent 2 }}
  {{- /* gRPC's own notices, such as of a failed handshake, are not JSON. */}}
  {{- if eq $.Values.logFormat "json" }}
  - {name: GRPC_VERBOSITY, value: ERROR}
  {{- end }}
  {{- range $settings.env }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* (list $ COMPONENT [TARGET]) */}}
{{- define "deeprel.service" -}}
apiVersion: v1
kind: Service
metadata:
  {{- include "deeprel.metadata" . | nindent 2 }}
spec:
  {{- if gt (len .) 2 }}
  clusterIP: None
  {{- end }}
  selector:
    {{- include "deeprel.selector" . | nindent 4 }}
  ports:
    - {name: grpc, port: 50051, appProtocol: grpc}
    - {name: metrics, port: 9090}
{{- end }}
