# The images are REGISTRY/deeprel-SERVICE:TAG, as scripts/build-images names them.
image:
  registry: localhost
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# One Deployment of executors for each entry. Besides these, an entry takes `image`, `python`,
# `modules`, `peers`, and any key of `executor`.
targets:
  - name: torch  # for --target
    library: torch
    version: 2.13.0
    device: cpu  # or cuda

# The defaults of every target.
executor:
  replicas: 1
  onDemand: false  # no pods between campaigns, and `replicas` during one
  workers: 2  # calls that run at once in a pod
  cacheClaim: ""  # a PersistentVolumeClaim that keeps the catalog and seeds from pod to pod
  resources:
    requests: {cpu: "2", memory: 2Gi}
    limits: {memory: 6Gi}
  args: []
  env: []
  nodeSelector: {}
  tolerations: []
  affinity: {}
  runtimeClassName: ""

# Laid over `executor` for each target whose device is cuda.
gpu:
  resources:
    limits: {nvidia.com/gpu: 1, memory: 16Gi}
  nodeSelector: {}
  tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  runtimeClassName: ""  # nvidia, where that is not the nodes' default runtime

# These three also take args, env, nodeSelector, tolerations and affinity.
coordinator:
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 4Gi}
matcher:
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 3Gi}
synth:
  resources:
    requests: {cpu: 250m, memory: 128Mi}
    limits: {memory: 1Gi}

logFormat: json  # or text
drainSeconds: 20  # for requests in flight when a pod is told to stop

# A Secret with the keys token, postgresql-password and qdrant-key, in place of a generated one.
# The last two are needed only for the bundled servers.
existingSecret: ""

tls:
  enabled: false
  existingSecret: ""  # with tls.crt, tls.key and ca.crt, in place of a generated one
  serverName: deeprel  # the name that clients expect in the certificate of every service

postgresql:
  mode: bundled  # or external
  urlSecret: {name: "", key: url}  # external: holds postgresql://USER:PASSWORD@HOST/NAME
  image: docker.io/library/postgres:17
  storage: {size: 10Gi, className: ""}
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 2Gi}

qdrant:
  mode: bundled  # external, or embedded in the matcher's memory
  url: ""  # external
  keySecret: {name: "", key: key}  # external, if it wants an API key
  image: docker.io/qdrant/qdrant:v1.16-unprivileged
  storage: {size: 2Gi, className: ""}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

networkPolicy:
  enabled: true
  # Who may call the services and read their metrics. The default is the release's namespace.
  clients:
    - podSelector: {}
  # The way from the coordinator to the Kubernetes API, and to external servers. Add `to` to narrow them.
  apiServer:
    - ports: [{port: 443}, {port: 6443}]
  externalPostgresql:
    - ports: [{port: 5432}]
  externalQdrant:
    - ports: [{port: 443}, {port: 6333}]

nightly:
  enabled: false
  schedule: "0 2 * * *"
  timeZone: ""
  targets: []  # one name for a campaign, or several of one library for a matrix
  args: [--budget=1h, --fail-on=bug]
  baselineConfigMap: ""  # with the key deeprel-baseline.toml
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 1Gi}
