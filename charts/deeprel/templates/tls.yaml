{{- if and .Values.tls.enabled (not .Values.tls.existingSecret) }}
{{- $name := .Values.tls.serverName }}
{{- $kept := lookup "v1" "Secret" .Release.Namespace (include "deeprel.tlsSecret" .) }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  {{- include "deeprel.metadata" (list . "tls") | nindent 2 }}
  annotations:
    deeprel.io/server-name: {{ quote $name }}
data:
  {{- if eq $name (dig "metadata" "annotations" "deeprel.io/server-name" "" $kept) }}
  {{- toYaml $kept.data | nindent 2 }}
  {{- else }}
  {{- $ca := genCA "deeprel-ca" 3650 }}
  {{- $own := genSignedCert $name nil (list $name) 3650 $ca }}
  ca.crt: {{ b64enc $ca.Cert }}
  tls.crt: {{ b64enc $own.Cert }}
  tls.key: {{ b64enc $own.Key }}
  {{- end }}
{{- end }}
