{{- if not .Values.existingSecret }}
{{- $kept := dig "data" dict (lookup "v1" "Secret" .Release.Namespace (include "deeprel.secret" .)) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "deeprel.metadata" (list .) | nindent 2 }}
  annotations:
    {{- /* The database's volume outlives the release, and is useless without its password. */}}
    helm.sh/resource-policy: keep
data:
  {{- range list "token" "postgresql-password" "qdrant-key" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) }}
  {{- end }}
{{- end }}
