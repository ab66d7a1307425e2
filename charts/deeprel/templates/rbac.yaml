{{- $who := list . "coordinator" }}
{{- $name := include "deeprel.name" . }}
{{- $scaled := list }}
{{- range include "deeprel.targets" . | fromJson }}
{{- if .onDemand }}{{ $scaled = append $scaled (print $name "-executor-" .name) }}{{ end }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
rules:
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
  - {apiGroups: [apps], resources: [deployments], verbs: [list]}
  {{- /* With no names, the rule would hold for every Deployment. */}}
  {{- with $scaled }}
  - {apiGroups: [apps], resources: [deployments/scale], resourceNames: {{ toJson . }}, verbs: [get, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "deeprel.metadata" $who | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-coordinator}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}-coordinator, namespace: {{ quote .Release.Namespace }}}
