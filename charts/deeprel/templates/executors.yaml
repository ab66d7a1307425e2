{{- $targets := include "deeprel.targets" . | fromJson }}
{{- range $name, $target := $targets }}
{{- $who := list $ "executor" $name }}
{{- $image := .image | default (include "deeprel.image" (list $ "executor" .library .version .device)) }}
{{- $device := ternary "cuda:0" .device (eq .device "cuda") }}
{{- $args := list (print "--library=" .library) (print "--device=" $device) (print "--workers=" .workers) }}
{{- with .python }}{{ $args = append $args (print "--python=" .) }}{{ end }}
{{- range .modules }}{{ $args = append $args (print "--module=" .) }}{{ end }}
{{- range .peers }}
{{- $args = append $args (printf "--peer=%s=%s-executor-%s:50051" (get $targets .).library (include "deeprel.name" $) .) }}
{{- end }}
---
{{ include "deeprel.service" $who }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
  annotations:
    deeprel.io/library: {{ quote .library }}
    deeprel.io/version: {{ quote .version }}
    deeprel.io/device: {{ quote $device }}
    {{- if .onDemand }}
    deeprel.io/campaign-replicas: {{ quote .replicas }}
    {{- end }}
spec:
  {{- if .onDemand }}
  {{- /* The coordinator sets this number. An upgrade must not take a campaign's pods away. */}}
  {{- $live := lookup "apps/v1" "Deployment" $.Release.Namespace (print (include "deeprel.name" $) "-executor-" $name) }}
  replicas: {{ ternary (dig "spec" "replicas" 0 $live) 0 (hasKey (dig "metadata" "annotations" dict $live) "deeprel.io/campaign-replicas") }}
  {{- else }}
  replicas: {{ .replicas }}
  {{- end }}
  {{- /* One target is one build, and an old pod may hold the GPU that the new one needs. */}}
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "deeprel.selector" $who | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "deeprel.selector" $who | nindent 8 }}
    spec:
      {{- include "deeprel.serverPod" (list $ .) | nindent 6 }}
      automountServiceAccountToken: false
      {{- /* The pause process then reaps what a killed child leaves behind. */}}
      shareProcessNamespace: true
      containers:
        - name: executor
          {{- include "deeprel.server" (list $ . $image $args) | nindent 10 }}
          volumeMounts:
            {{- include "deeprel.mounts" $ | nindent 12 }}
            {{- if .cacheClaim }}
            - {name: cache, mountPath: /tmp/cache}
            {{- end }}
      volumes:
        {{- include "deeprel.volumes" (list $ "ca.crt" "tls.crt" "tls.key") | nindent 8 }}
        {{- with .cacheClaim }}
        - {name: cache, persistentVolumeClaim: {claimName: {{ quote . }}}}
        {{- end }}
{{- end }}
