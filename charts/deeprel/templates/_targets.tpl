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
{{- range $name, $target := $targets -}}
  {{- $libraries := list .library -}}
  {{- range .peers -}}
    {{- $peer := get $targets . -}}
    {{- if not $peer -}}
      {{- fail (printf "The peer %s of %s is no target. Choose from: %s" . $name (keys $targets | sortAlpha | join ", ")) -}}
    {{- else if or $peer.onDemand (not $peer.replicas) -}}
      {{- fail (printf "The peer %s of %s has no pods between its own campaigns. Give it replicas, without onDemand." . $name) -}}
    {{- else if has $peer.library $libraries -}}
      {{- fail (printf "The target %s has %s twice, with its peers. Give it one peer for each other library." $name $peer.library) -}}
    {{- end -}}
    {{- $libraries = append $libraries $peer.library -}}
  {{- end -}}
{{- end -}}
{{ toJson $targets }}
{{- end }}
