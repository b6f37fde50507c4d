# The policy: a map, or the text of a file (--set-file policy=FILE). apiVersion and kind may be left out.
# Empty means kube-scheduler's default rules. An edit is reloaded without a roll-out.
policy:

# Checks the policy in a Job before each install and upgrade.
validation:
  enabled: true
  # Also ends a Job whose image cannot be pulled.
  timeoutSeconds: 240

# No image is published: build the Dockerfile, push it, and name it here.
image:
  repository: berth
  # Empty means the chart's appVersion.
  tag: ''
  # Wins over the tag.
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# What pods put in spec.schedulerName to get the chart's scheduler.
schedulerName: berth

scheduler:
  # true: a stock kube-scheduler runs in berth's pod. false: berth runs alone behind a Service, and needs `tls`.
  enabled: true
  image:
    repository: registry.k8s.io/kube-scheduler
    # Empty means the cluster's version, without a vendor's suffix.
    tag: ''
    digest: ''
    pullPolicy: IfNotPresent
  # Needed for more than one replica.
  leaderElect: true
  # Empty keeps kube-scheduler's sampling. 100 offers berth every node, which is much slower on a large cluster.
  percentageOfNodesToScore:
  # Leaves InterPodAffinity and PodTopologySpread to berth. It is faster, but nobody is preempted to satisfy those two.
  delegateFilters: false
  # The arguments of kube-scheduler's plugins, as in a KubeSchedulerConfiguration. berth follows them too.
  pluginConfig: []
  # The weights of its score plugins by name, such as NodeResourcesFit: 10.
  weights: {}
  # berth sends the Bindings, so this limits status updates, evictions and volume binding. Stock is 50 and 100.
  qps: 200
  burst: 400
  # Serves kube-scheduler's health and metrics over HTTPS.
  port: 10259
  extraArgs: []
  resources:
    requests:
      cpu: 100m
      memory: 256Mi
  # Unless berth is ignorable, it asks berth's /healthz/scheduler, so that a replica whose berth alone is broken gives
  # up the lease.
  livenessProbe:
    periodSeconds: 5
    timeoutSeconds: 4
    failureThreshold: 3

# decide or advise. Empty means decide with the chart's scheduler, and advise without.
mode: ''

extender:
  port: 8888
  # What berth's score counts in advise mode.
  weight: 1
  # Whether kube-scheduler goes on when berth fails. Empty means false with the chart's scheduler. Without it, it
  # means true, because your scheduler has to place berth's own pods while berth is down.
  ignorable:

# Mutual TLS, for scheduler.enabled=false. Choose a Secret or cert-manager. With the chart's scheduler, cert-manager
# issues the webhook's certificate instead; otherwise berth makes that itself.
tls:
  # A Secret with tls.crt, tls.key, and as ca.crt the authority of kube-scheduler's client certificate.
  secretName: ''
  certManager:
    enabled: false
    # Empty makes an authority for berth alone. Whoever has a certificate from this issuer can place pods.
    issuerRef: {}
    duration: 8760h

# For scheduler.enabled=false.
service:
  # Fix it for a kube-scheduler on the host network, which cannot resolve a Service's name.
  clusterIP: ''
  annotations: {}

# Runs berth's pods on their nodes' network, for a control plane that cannot route to pods, such as EKS with Calico.
# All of berth's ports must then be free on the node, and other pods on its network can call the verbs.
hostNetwork: false

# For berth's metrics, and for the verbs behind a Service. An IPv6 cluster needs '::'.
bindAddress: 0.0.0.0

metrics:
  # Plain HTTP, with health and metrics only.
  port: 8889

networkPolicy:
  enabled: true
  # NetworkPolicy peers that may call the verbs, such as your control plane's ipBlock. Empty means any.
  extenderFrom: []
  # Peers that may read metrics. Empty means any.
  metricsFrom: []

# Sets schedulerName on new pods in labelled namespaces.
admissionPolicy:
  enabled: false
  # policy or webhook. Empty means a MutatingAdmissionPolicy where the cluster serves that API, and else berth's webhook.
  use: ''
  # The webhook's port in berth's pod. A private GKE cluster lets its control plane reach only 443 and 10250.
  # On EKS with Fargate, and with hostNetwork, 10250 is the kubelet's: use 10260.
  webhookPort: 10250
  # A namespace opts in by setting this label to "true".
  namespaceLabel: berth/schedule
  # Also gives those pods the scheduling gate berth/policy. It needs gate.enabled.
  addGate: false

# The scheduling gate berth/policy keeps a pod out of kube-scheduler's queue until the policy has a place for it.
gate:
  # Grants berth the right to patch any pod, which it needs to remove that gate.
  enabled: false

# A CronJob that runs `berth rebalance --apply`, with an account of its own that may evict pods and patch nodes.
rebalance:
  enabled: false
  schedule: 17 * * * *
  # Its scope and limits, such as --namespace=shop, --free-nodes or --max-moves=25.
  args: [--all-namespaces]
  # Whether it may move a workload's only ready pod.
  allowDowntime: false
  # With --free-nodes: whether a workload may end in fewer zones, or mostly in one zone or on one node.
  allowLessSpread: false
  # With --free-nodes: whether more of a workload's pods may end on spot nodes.
  allowToSpot: false
  # Empty means those of the berth container. It reads the cluster twice, so on a large one give it twice the memory.
  resources: {}

serviceMonitor:
  enabled: false
  namespace: ''
  labels: {}
  interval: 30s
  scrapeTimeout: 10s
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  namespace: ''
  additionalLabels: {}
  # Where you keep docs/operations.md. Each alert links to its own heading there.
  runbookUrl: ''
  # Names of alerts to leave out.
  disabled: []
  # Rules to add.
  rules: []

grafanaDashboard:
  enabled: false
  namespace: ''
  labels:
    grafana_dashboard: '1'
  annotations: {}

replicaCount: 2
strategy:
  type: RollingUpdate
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# For the berth container. Its JavaScript heap may take three quarters of the memory limit.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

# Ten minutes for the first list of a large cluster.
startupProbe:
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 300
readinessProbe:
  periodSeconds: 5
  timeoutSeconds: 4
  failureThreshold: 2
livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6

# Empty makes a class with the highest priority that is not reserved for the system.
priorityClassName: ''
nodeSelector: {}
tolerations: []
# Empty prefers a node for each replica.
affinity: {}
# A constraint without a labelSelector gets that of berth's pods.
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway

# true leaves out the ids 65532 below, so that OpenShift assigns its own. Empty means true if the cluster has
# the API security.openshift.io/v1.
openShift:
podSecurityContext:
  runAsNonRoot: true
  # kube-scheduler's image runs as root unless the pod names a user.
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
# For every container.
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

rbac:
  create: true
serviceAccount:
  create: true
  name: ''
  annotations: {}

# These five are for the berth container.
logLevel: info
extraArgs: []
extraEnv: []
volumes: []
volumeMounts: []

nameOverride: ''
fullnameOverride: ''
namespaceOverride: ''
commonLabels: {}
podLabels: {}
podAnnotations: {}
# More manifests, as maps or text. They are rendered as templates.
extraObjects: []
