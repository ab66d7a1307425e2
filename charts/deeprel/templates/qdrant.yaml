{{- if eq .Values.qdrant.mode "bundled" }}
{{- $who := list . "qdrant" }}
{{- $settings := .Values.qdrant }}
apiVersion: v1
kind: Service
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
spec:
  selector:
    {{- include "deeprel.selector" $who | nindent 4 }}
  ports:
    - {name: http, port: 6333}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
spec:
  serviceName: {{ include "deeprel.name" . }}-qdrant
  selector:
    matchLabels:
      {{- include "deeprel.selector" $who | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "deeprel.selector" $who | nindent 8 }}
    spec:
      {{- include "deeprel.pod" (list . $settings 1000) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: qdrant
          {{- include "deeprel.container" (list . $settings $settings.image) | nindent 10 }}
          env:
            - {name: QDRANT__TELEMETRY_DISABLED, value: "true"}
            - {name: QDRANT_INIT_FILE_PATH, value: /tmp/initialized}
            {{- include "deeprel.fromSecret" (list "QDRANT__SERVICE__API_KEY" (include "deeprel.secret" .) "qdrant-key") | nindent 12 }}
          ports:
            - {name: http, containerPort: 6333}
          startupProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, failureThreshold: 150}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 10}
          livenessProbe: {httpGet: {path: /livez, port: http}, timeoutSeconds: 10, failureThreshold: 6}
          volumeMounts:
            - {name: data, mountPath: /qdrant/storage}
            - {name: snapshots, mountPath: /qdrant/snapshots}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: snapshots, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - {{- include "deeprel.claim" $settings.storage | nindent 6 }}
{{- end }}
