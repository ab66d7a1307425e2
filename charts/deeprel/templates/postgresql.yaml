{{- if eq .Values.postgresql.mode "bundled" }}
{{- $who := list . "postgresql" }}
{{- $settings := .Values.postgresql }}
apiVersion: v1
kind: Service
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
spec:
  selector:
    {{- include "deeprel.selector" $who | nindent 4 }}
  ports:
    - {name: postgresql, port: 5432}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
spec:
  serviceName: {{ include "deeprel.name" . }}-postgresql
  selector:
    matchLabels:
      {{- include "deeprel.selector" $who | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "deeprel.selector" $who | nindent 8 }}
    spec:
      {{- include "deeprel.pod" (list . $settings 999) | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: postgresql
          {{- include "deeprel.container" (list . $settings $settings.image) | nindent 10 }}
          env:
            - {name: POSTGRES_USER, value: deeprel}
            - {name: POSTGRES_DB, value: deeprel}
            {{- /* initdb wants an empty folder of its own, which a volume's root is not. */}}
            - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
            {{- include "deeprel.fromSecret" (list "POSTGRES_PASSWORD" (include "deeprel.secret" .) "postgresql-password") | nindent 12 }}
          ports:
            - {name: postgresql, containerPort: 5432}
          {{- /* Over TCP, because the server that sets the database up listens on its socket alone. */}}
          readinessProbe:
            exec: {command: [pg_isready, --host=127.0.0.1, --username=deeprel]}
            periodSeconds: 5
            timeoutSeconds: 10
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: run, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: run, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - {{- include "deeprel.claim" $settings.storage | nindent 6 }}
{{- end }}
