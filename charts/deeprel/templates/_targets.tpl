{{/* As JSON: each target by its name, with `executor` and `gpu` filled in. */}}
{{- define "deeprel.targets" -}}
{{- $targets := dict -}}
{{- range .Values.targets -}}
  {{- if hasKey $targets .name -}}
    {{- fail (printf "Two targets are named %s. Give each a name of its own." .name) -}}
  {{- end -}}
  {{- $target := dict "device" "cpu" "resources" (dict "requests" dict "limits" dict) -}}
  {{- range list $.Values.executor (ternary $.Values.gpu dict (eq (.device | default "cpu") "cuda")) . -}}
    {{- /* mergeOverwrite would pass over false, 0 and []. */ -}}
    {{- range $key, $value := omit . "resources" -}}
      {{- $_ := set $target $key $value -}}
    {{- end -}}
    {{- range $kind, $amounts := .resources -}}
      {{- range $resource, $amount := $amounts -}}
        {{- $_ := set (get $target.resources $kind) $resource $amount -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
  {{- if and $target.onDemand (not $target.replicas) -}}
    {{- fail (printf "The target %s is onDemand, so its replicas are those of a campaign. Give at least 1." .name) -}}
  {{- end -}}
  {{- $_ := set $targets .name $target -}}
{{- end -}}
{{ toJson $targets }}
{{- end }}
