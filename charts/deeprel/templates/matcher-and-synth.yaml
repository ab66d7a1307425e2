{{- $qdrant := .Values.qdrant }}
{{- $url := get (dict "bundled" (printf "http://%s-qdrant:6333" (include "deeprel.name" .)) "external" $qdrant.url) $qdrant.mode }}
{{- range $service := list "matcher" "synth" }}
{{- $who := list $ $service }}
{{- $settings := get $.Values $service }}
{{- $remote := and (eq $service "matcher") (not (empty $url)) }}
---
{{ include "deeprel.service" $who }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "deeprel.selector" $who | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "deeprel.selector" $who | nindent 8 }}
    spec:
      {{- include "deeprel.serverPod" (list $ $settings) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: {{ $service }}
          {{- $args := ternary (list (print "--qdrant-url=" $url)) list $remote }}
          {{- include "deeprel.server" (list $ $settings (include "deeprel.image" $who) $args) | nindent 10 }}
            {{- if and $remote (eq $qdrant.mode "bundled") }}
            {{- include "deeprel.fromSecret" (list "QDRANT_API_KEY" (include "deeprel.secret" $) "qdrant-key") | nindent 12 }}
            {{- else if and $remote $qdrant.keySecret.name }}
            {{- include "deeprel.fromSecret" (list "QDRANT_API_KEY" $qdrant.keySecret.name $qdrant.keySecret.key) | nindent 12 }}
            {{- end }}
          volumeMounts:
            {{- include "deeprel.mounts" $ | nindent 12 }}
      volumes:
        {{- include "deeprel.volumes" (list $ "ca.crt" "tls.crt" "tls.key") | nindent 8 }}
{{- end }}
