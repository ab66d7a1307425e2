apiVersion: v1
kind: Pod
metadata:
  {{- include "deeprel.metadata" (list . "client") | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  {{- include "deeprel.clientPod" (list . (list "targets") "") | nindent 2 }}
