apiVersion: v2
name: deeprel
description: Finds bugs in deep-learning libraries by running one input two ways that ought to agree
type: application
version: 0.1.0
appVersion: 0.1.0
# gRPC probes are stable from this version on.
kubeVersion: ">=1.27.0-0"
