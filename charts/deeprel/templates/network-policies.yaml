{{/* Pods of this release. (list $ COMPONENT [TARGET]) */}}
{{- define "deeprel.peer" -}}
{podSelector: {matchLabels: {{ include "deeprel.selector" . | fromYaml | toJson }}}}
{{- end }}

{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- /* Who calls whom. Nothing else is allowed, so an executor without peers has no way out, not even to DNS. */}}
{{- $calls := dict
  "client" (list "coordinator")
  "coordinator" (list "executor" "matcher" "synth")
  "executor" list
  "matcher" list
  "synth" list }}
{{- $ports := dict "postgresql" 5432 "qdrant" 6333 }}
{{- $outside := dict "coordinator" $policy.apiServer "matcher" list }}
{{- range $server, $caller := dict "postgresql" "coordinator" "qdrant" "matcher" }}
  {{- $mode := (get $.Values $server).mode }}
  {{- if eq $mode "bundled" }}
    {{- $_ := set $calls $caller (append (get $calls $caller) $server) }}
    {{- $_ := set $calls $server list }}
  {{- else if eq $mode "external" }}
    {{- $_ := set $outside $caller (concat (get $outside $caller) (get $policy (print "external" (title $server)))) }}
  {{- end }}
{{- end }}

{{- range $component, $callees := $calls }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "deeprel.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "deeprel.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if ne $component "client" }}
  ingress:
    {{- range $caller, $theirs := $calls }}
    {{- if has $component $theirs }}
    - from: [{{ include "deeprel.peer" (list $ $caller) }}]
      ports: [{port: {{ get $ports $component | default 50051 }}}]
    {{- end }}
    {{- end }}
    {{- /* An empty `from` would admit everyone. */}}
    {{- if and $policy.clients (not (hasKey $ports $component)) }}
    - from: {{ toJson $policy.clients }}
      ports: [{port: 50051}, {port: 9090}]
    {{- end }}
  {{- end }}
  {{- if or $callees (get $outside $component) }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range $callees }}
    - to: [{{ include "deeprel.peer" (list $ .) }}]
      ports: [{port: {{ get $ports . | default 50051 }}}]
    {{- end }}
    {{- range get $outside $component | default list }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}

{{- /* Policies add up, so these open only the way from a target to its peers. */}}
{{- $targets := include "deeprel.targets" . | fromJson }}
{{- range $name, $target := $targets }}
{{- $callers := list }}
{{- range $other, $_ := $targets }}
  {{- if has $name (.peers | default list) }}{{ $callers = append $callers $other }}{{ end }}
{{- end }}
{{- if or .peers $callers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "deeprel.metadata" (list $ "executor" $name) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "deeprel.selector" (list $ "executor" $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with $callers }}
  ingress:
    {{- range . }}
    - from: [{{ include "deeprel.peer" (list $ "executor" .) }}]
      ports: [{port: 50051}]
    {{- end }}
  {{- end }}
  {{- with .peers }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- range . }}
    - to: [{{ include "deeprel.peer" (list $ "executor" .) }}]
      ports: [{port: 50051}]
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
