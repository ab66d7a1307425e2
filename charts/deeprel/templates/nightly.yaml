{{- if .Values.nightly.enabled }}
{{- $nightly := .Values.nightly }}
{{- $targets := include "deeprel.targets" . | fromJson }}
{{- $libraries := list }}
{{- $options := list }}
{{- range $nightly.targets }}
  {{- if not (hasKey $targets .) }}
    {{- fail (printf "nightly.targets has %s, which is no target. Choose from: %s." . (keys $targets | sortAlpha | join ", ")) }}
  {{- end }}
  {{- $libraries = append $libraries (get $targets .).library | uniq }}
  {{- $options = append $options (print "--target=" .) }}
{{- end }}
{{- if ne (len $libraries) 1 }}
  {{- fail "nightly.targets needs one target, or several of one library for a matrix." }}
{{- end }}
{{- if $nightly.baselineConfigMap }}
  {{- $options = append $options "--baseline=/baseline/deeprel-baseline.toml" }}
{{- end }}
{{- $args := concat (list (ternary "fuzz" "matrix" (eq (len $nightly.targets) 1))) $libraries $options $nightly.args }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "deeprel.metadata" (list . "nightly") | nindent 2 }}
spec:
  schedule: {{ quote $nightly.schedule }}
  {{- with $nightly.timeZone }}
  timeZone: {{ quote . }}
  {{- end }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      {{- /* A new finding fails the job, and a second try would find it again. */}}
      backoffLimit: 0
      template:
        metadata:
          labels:
            {{- include "deeprel.selector" (list . "client") | nindent 12 }}
        spec:
          {{- include "deeprel.clientPod" (list . $args $nightly.baselineConfigMap) | nindent 10 }}
{{- end }}
