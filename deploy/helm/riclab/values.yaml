# docs/kubernetes.md explains these, and values.schema.json checks them.

# No image is published: build the Dockerfile, and push it to a registry or load it into the cluster.
image:
  repository: riclab
  tag: latest
  pullPolicy: IfNotPresent  # For the xApps' own images too.
# The names of Secrets for private registries. They serve the xApps' own images too.
imagePullSecrets: []

# An emulator for each. Only `scenario` is needed: a bundled one, or one of `files`.
#   - {scenario: hex, name: north, seed: 2, set: {ues.count: 100}}
networks:
  - scenario: tour

# What the SMO deploys on its first start, each as for `riclab xapp deploy`: [a3, "power,shards=2", steer.py].
# With null, the xApps of the first network's scenario.
xapps: null

# Text files by name, such as scenarios and xApps, in the working directory of the emulators and the SMO.
files: {}

# Encrypt no link, as for an xApp whose ZeroMQ has no CURVE.
plaintext: false

# The names of Secrets of your own. The chart makes the others, and keeps them through upgrades.
secrets:
  api: ""    # token, tls.crt, tls.key, ca.crt
  bus: ""    # token, curve.key, tls.crt, tls.key
  agent: ""  # token, and the ca.crt for the certificate in `bus`
  lab: ""    # token, tls.crt, tls.key, ca.crt

storage:
  className: ""    # The cluster's default.
  size: 1Gi        # For the SMO's state and history.
  historyMb: 512   # How much of that history may take.
  xappSize: 1Gi    # For each xApp's data folder.
  keep: true       # Whether `helm uninstall` leaves all these for the next install.

# For base stations that speak E2AP over SCTP.
gateway:
  enabled: false
  allow: []        # The networks that they may connect from, such as 192.0.2.0/24. SCTP has no credential.
  name: gateway    # Of the network that they form.
  cells: []        # Each as for --cell of `riclab serve gateway`.
  slices: []       # Each as for its --slice, in quotes.
  service:
    type: ClusterIP
    port: 36421
    nodePort: null

networkPolicies: true

resources:
  broker: {requests: {cpu: 50m, memory: 128Mi}}
  emulator: {requests: {cpu: 50m, memory: 256Mi}}
  smo: {requests: {cpu: 50m, memory: 256Mi}}
  gateway: {requests: {cpu: 50m, memory: 128Mi}}
  xapp: {requests: {cpu: 20m, memory: 96Mi}}  # A descriptor's limits count over these.

# For every pod, the xApps' too.
nodeSelector: {}
tolerations: []
