{{/* A pod that runs the command line once against the coordinator. (list $ ARGS BASELINE_CONFIG_MAP) */}}
{{- define "deeprel.clientPod" -}}
{{- $ := first . -}}
{{- $baseline := index . 2 -}}
{{- $settings := merge (dict "resources" $.Values.nightly.resources) (pick $.Values.coordinator "nodeSelector" "tolerations") -}}
{{ include "deeprel.pod" (list $ $settings 10001) }}
automountServiceAccountToken: false
restartPolicy: Never
containers:
  - name: deeprel
    {{- include "deeprel.container" (list $ $settings (include "deeprel.image" (list $ "coordinator"))) | nindent 4 }}
    command: [deeprel]
    args: {{ toJson (index . 1) }}
    env:
      - {name: DEEPREL_SERVER, value: "{{ include "deeprel.name" $ }}-coordinator:50051"}
      {{- include "deeprel.credentials" $ | nindent 6 }}
    volumeMounts:
      {{- include "deeprel.mounts" $ | nindent 6 }}
      {{- if $baseline }}
      - {name: baseline, mountPath: /baseline, readOnly: true}
      {{- end }}
volumes:
  {{- include "deeprel.volumes" (list $ "ca.crt") | nindent 2 }}
  {{- if $baseline }}
  - {name: baseline, configMap: {name: {{ quote $baseline }}}}
  {{- end }}
{{- end }}
