# Valid manifests that between them set the fields which releases use. manifest-mutations.ts spoils one field at a time.
apiVersion: apps/v1
kind: Deployment
metadata: { name: web, labels: { app: web }, annotations: { example.com/owner: shop }, finalizers: [example.com/keep] }
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 300
  revisionHistoryLimit: 3
  paused: false
  strategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 25%, maxUnavailable: 1 } }
  selector: { matchLabels: { app: web }, matchExpressions: [{ key: tier, operator: In, values: [front] }] }
  template:
    metadata: { labels: { app: web, tier: front }, annotations: { example.com/note: text } }
    spec:
      restartPolicy: Always
      terminationGracePeriodSeconds: 20
      serviceAccountName: runner
      automountServiceAccountToken: false
      enableServiceLinks: false
      priorityClassName: high
      preemptionPolicy: PreemptLowerPriority
      runtimeClassName: sandbox
      schedulerName: default-scheduler
      hostname: web
      subdomain: shop
      shareProcessNamespace: true
      hostPID: false
      os: { name: linux }
      imagePullSecrets: [{ name: registry }]
      hostAliases: [{ ip: 192.0.2.1, hostnames: [db.example.com] }]
      dnsPolicy: None
      dnsConfig: { nameservers: [192.0.2.53], searches: [example.com], options: [{ name: ndots, value: '2' }] }
      readinessGates: [{ conditionType: example.com/ready }]
      schedulingGates: [{ name: example.com/quota }]
      nodeSelector: { disk: ssd }
      securityContext:
        runAsUser: 1000
        runAsGroup: 1000
        runAsNonRoot: true
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch
        supplementalGroups: [2000]
        supplementalGroupsPolicy: Merge
        seccompProfile: { type: Localhost, localhostProfile: profiles/web.json }
        appArmorProfile: { type: RuntimeDefault }
        seLinuxOptions: { level: 's0:c1' }
        sysctls: [{ name: net.ipv4.tcp_syncookies, value: '1' }]
      tolerations:
        - { key: team, operator: Equal, value: shop, effect: NoSchedule }
        - { key: example.com/slow, operator: Exists, effect: NoExecute, tolerationSeconds: 60 }
      topologySpreadConstraints:
        - maxSkew: 1
          minDomains: 2
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          nodeAffinityPolicy: Honor
          nodeTaintsPolicy: Ignore
          matchLabelKeys: [tier]
          labelSelector: { matchLabels: { app: web } }
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - { key: disk, operator: In, values: [ssd] }
                  - { key: cores, operator: Gt, values: ['2'] }
                matchFields: [{ key: metadata.name, operator: NotIn, values: [old] }]
          preferredDuringSchedulingIgnoredDuringExecution:
            - { weight: 10, preference: { matchExpressions: [{ key: fast, operator: Exists }] } }
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              namespaces: [shop]
              namespaceSelector: { matchLabels: { team: shop } }
              mismatchLabelKeys: [tier]
              labelSelector: { matchExpressions: [{ key: app, operator: In, values: [db] }] }
          preferredDuringSchedulingIgnoredDuringExecution:
            - { weight: 50, podAffinityTerm: { topologyKey: rack, labelSelector: { matchLabels: { app: web } } } }
      initContainers:
        - { name: setup, image: 'setup:1', command: [sh], args: [-c, 'true'] }
        - { name: proxy, image: 'proxy:1', restartPolicy: Always, startupProbe: { tcpSocket: { port: 15000 } } }
      containers:
        - name: main
          image: web:1
          imagePullPolicy: IfNotPresent
          workingDir: /app
          stdin: false
          terminationMessagePath: /tmp/end
          terminationMessagePolicy: FallbackToLogsOnError
          resizePolicy: [{ resourceName: cpu, restartPolicy: NotRequired }]
          resources:
            requests: { cpu: 200m, memory: 128Mi, ephemeral-storage: 1Gi, example.com/gpu: '1' }
            limits: { cpu: 400m, memory: 256Mi, example.com/gpu: '1' }
          ports:
            - { name: http, containerPort: 8080, protocol: TCP }
            - { name: stats, containerPort: 8125, hostPort: 8125, protocol: UDP }
          env:
            - { name: MODE, value: live }
            - { name: POD, valueFrom: { fieldRef: { apiVersion: v1, fieldPath: metadata.name } } }
            - { name: TIER, valueFrom: { fieldRef: { fieldPath: "metadata.labels['tier']" } } }
            - name: CPUS
              valueFrom: { resourceFieldRef: { containerName: main, resource: limits.cpu, divisor: 1m } }
            - { name: LEVEL, valueFrom: { configMapKeyRef: { name: options, key: level, optional: true } } }
            - { name: PHRASE, valueFrom: { secretKeyRef: { name: db, key: phrase } } }
          envFrom: [{ prefix: APP_, configMapRef: { name: options } }, { secretRef: { name: db, optional: true } }]
          volumeMounts:
            - { name: options, mountPath: /etc/app/level, subPath: level, readOnly: true }
            - { name: logs, mountPath: /logs, subPathExpr: $(POD), mountPropagation: HostToContainer }
            - { name: token, mountPath: /token, readOnly: true, recursiveReadOnly: IfPossible }
          volumeDevices: [{ name: disk, devicePath: /dev/disk }]
          livenessProbe:
            httpGet: { path: /live, port: http, scheme: HTTP, httpHeaders: [{ name: X-Probe, value: live }] }
            initialDelaySeconds: 5
            timeoutSeconds: 2
            periodSeconds: 10
            successThreshold: 1
            failureThreshold: 3
            terminationGracePeriodSeconds: 10
          readinessProbe: { grpc: { port: 9090, service: ready }, successThreshold: 2 }
          startupProbe: { exec: { command: [check] } }
          lifecycle: { postStart: { httpGet: { port: 8080 } }, preStop: { sleep: { seconds: 5 } } }
          securityContext:
            runAsUser: 1001
            allowPrivilegeEscalation: false
            privileged: false
            readOnlyRootFilesystem: true
            procMount: Default
            capabilities: { add: [NET_BIND_SERVICE], drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
      volumes:
        - {
            name: options,
            configMap: { name: options, defaultMode: 420, items: [{ key: level, path: level, mode: 256 }] },
          }
        - { name: db, secret: { secretName: db, defaultMode: 256, optional: true } }
        - { name: scratch, emptyDir: { medium: Memory, sizeLimit: 64Mi } }
        - { name: logs, hostPath: { path: /var/log, type: Directory } }
        - { name: disk, persistentVolumeClaim: { claimName: disk, readOnly: false } }
        - { name: shared, nfs: { server: files.example.com, path: /export } }
        - {
            name: vault,
            csi: { driver: secrets.example.com, volumeAttributes: { class: shop }, nodePublishSecretRef: { name: db } },
          }
        - name: facts
          downwardAPI:
            items:
              - { path: labels, fieldRef: { fieldPath: metadata.labels } }
              - { path: memory, resourceFieldRef: { containerName: main, resource: limits.memory } }
        - name: token
          projected:
            defaultMode: 420
            sources:
              - serviceAccountToken: { path: token, audience: api, expirationSeconds: 3600 }
              - configMap: { name: options, items: [{ key: ca, path: ca.crt }] }
              - secret: { name: db }
        - name: cache
          ephemeral:
            volumeClaimTemplate:
              metadata: { labels: { use: cache } }
              spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: db }
spec:
  replicas: 2
  serviceName: db
  podManagementPolicy: Parallel
  minReadySeconds: 5
  revisionHistoryLimit: 5
  ordinals: { start: 1 }
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Retain, whenScaled: Delete }
  updateStrategy: { type: RollingUpdate, rollingUpdate: { partition: 1 } }
  selector: { matchLabels: { app: db } }
  template:
    metadata: { labels: { app: db } }
    spec: { containers: [{ name: main, image: 'db:1' }] }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        {
          accessModes: [ReadWriteOnce],
          storageClassName: fast,
          volumeMode: Filesystem,
          resources: { requests: { storage: 1Gi } },
        }
---
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent }
spec:
  minReadySeconds: 5
  revisionHistoryLimit: 5
  updateStrategy: { type: RollingUpdate, rollingUpdate: { maxSurge: 0, maxUnavailable: 10% } }
  selector: { matchLabels: { app: agent } }
  template:
    metadata: { labels: { app: agent } }
    spec:
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      containers:
        - name: main
          image: agent:1
          ports: [{ containerPort: 9100, hostPort: 9100 }]
          securityContext: { privileged: true }
          volumeMounts: [{ name: root, mountPath: /host, mountPropagation: Bidirectional }]
      volumes: [{ name: root, hostPath: { path: / } }]
---
apiVersion: batch/v1
kind: Job
metadata: { name: train }
spec:
  parallelism: 2
  completions: 4
  completionMode: Indexed
  backoffLimit: 4
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  podReplacementPolicy: Failed
  successPolicy: { rules: [{ succeededIndexes: 0-1, succeededCount: 1 }] }
  podFailurePolicy:
    rules:
      - { action: FailJob, onExitCodes: { containerName: main, operator: In, values: [42] } }
      - { action: Ignore, onPodConditions: [{ type: DisruptionTarget, status: 'True' }] }
  template:
    spec: { restartPolicy: Never, activeDeadlineSeconds: 300, containers: [{ name: main, image: 'train:1' }] }
---
apiVersion: batch/v1
kind: CronJob
metadata: { name: report }
spec:
  schedule: 0 3 * * 1-5
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 1
  suspend: false
  jobTemplate:
    spec:
      {
        backoffLimit: 2,
        template: { spec: { restartPolicy: OnFailure, containers: [{ name: main, image: 'report:1' }] } },
      }
---
# Its namespace has a LimitRange, a quota and a Pod Security level.
apiVersion: v1
kind: Pod
metadata: { name: probe, namespace: bounded }
spec:
  priorityClassName: high
  priority: 1000
  preemptionPolicy: PreemptLowerPriority
  runtimeClassName: sandbox
  overhead: { cpu: 10m }
  nodeSelector: { sandbox: 'yes' }
  hostIPC: false
  restartPolicy: Never
  activeDeadlineSeconds: 60
  initContainers: [{ name: setup, image: 'setup:1', resources: { requests: { cpu: 100m }, limits: { cpu: 200m } } }]
  containers:
    - name: main
      image: probe:1
      securityContext: { privileged: false, capabilities: { add: [CHOWN] } }
      resources: { requests: { cpu: 500m, memory: 256Mi }, limits: { cpu: '1', memory: 512Mi } }
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  type: LoadBalancer
  selector: { app: web }
  sessionAffinity: ClientIP
  sessionAffinityConfig: { clientIP: { timeoutSeconds: 600 } }
  externalTrafficPolicy: Cluster
  internalTrafficPolicy: Cluster
  ipFamilyPolicy: SingleStack
  ipFamilies: [IPv4]
  trafficDistribution: PreferClose
  externalIPs: [192.0.2.7]
  loadBalancerSourceRanges: [192.0.2.0/24]
  ports:
    - { name: http, port: 80, targetPort: http, protocol: TCP, appProtocol: http }
    - { name: https, port: 443, targetPort: 8443 }
---
apiVersion: v1
kind: Service
metadata: { name: db }
spec: { clusterIP: None, publishNotReadyAddresses: true, selector: { app: db }, ports: [{ port: 5432 }] }
---
apiVersion: v1
kind: Service
metadata: { name: mail }
spec: { type: ExternalName, externalName: mail.example.com }
---
apiVersion: v1
kind: ConfigMap
metadata: { name: settings }
data: { level: info }
binaryData: { logo: bG9nbw== }
---
apiVersion: v1
kind: Secret
metadata: { name: certificate }
type: kubernetes.io/tls
data: { tls.crt: Y2VydA== }
stringData: { tls.key: example }
---
apiVersion: v1
kind: ServiceAccount
metadata: { name: reader }
automountServiceAccountToken: false
imagePullSecrets: [{ name: registry }]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: files }
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: fast
  volumeMode: Filesystem
  selector: { matchLabels: { use: files } }
  resources: { requests: { storage: 1Gi } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: web }
spec: { maxUnavailable: 25%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: { matchLabels: { app: web } } }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: { name: api }
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: api }
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - { type: Resource, resource: { name: cpu, target: { type: Utilization, averageUtilization: 70 } } }
    - { type: Pods, pods: { metric: { name: requests }, target: { type: AverageValue, averageValue: '10' } } }
  behavior:
    scaleDown:
      {
        stabilizationWindowSeconds: 300,
        selectPolicy: Min,
        policies: [{ type: Percent, value: 50, periodSeconds: 60 }],
      }
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: { name: web }
spec:
  ingressClassName: public
  tls: [{ hosts: [shop.example.com], secretName: certificate }]
  rules:
    - host: shop.example.com
      http: { paths: [{ path: /, pathType: Prefix, backend: { service: { name: web, port: { number: 80 } } } }] }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: { name: web }
spec:
  podSelector: { matchLabels: { app: web } }
  policyTypes: [Ingress, Egress]
  ingress: [{ from: [{ namespaceSelector: { matchLabels: { team: shop } } }], ports: [{ port: http, protocol: TCP }] }]
  egress:
    [{ to: [{ ipBlock: { cidr: 192.0.2.0/24, except: [192.0.2.0/28] } }], ports: [{ port: 8000, endPort: 9000 }] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: { name: reader }
rules: [{ apiGroups: [''], resources: [pods], verbs: [list] }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: reader }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader }
subjects: [{ kind: ServiceAccount, name: reader }, { apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop }]
---
apiVersion: v1
kind: LimitRange
metadata: { name: sizes, namespace: spare }
spec:
  limits:
    - { type: Container, min: { cpu: 10m }, max: { cpu: '2' }, default: { cpu: '1' }, defaultRequest: { cpu: 100m } }
---
apiVersion: v1
kind: ResourceQuota
metadata: { name: team, namespace: spare }
spec:
  hard: { pods: '10', requests.cpu: '4' }
  scopes: [NotTerminating]
  scopeSelector: { matchExpressions: [{ scopeName: PriorityClass, operator: In, values: [high] }] }
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: { name: batch }
value: 100
globalDefault: false
preemptionPolicy: Never
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: { name: slow }
provisioner: disk.example.com
volumeBindingMode: WaitForFirstConsumer
reclaimPolicy: Retain
allowVolumeExpansion: true
