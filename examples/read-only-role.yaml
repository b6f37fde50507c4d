# All that the commands need, but for `serve` and `rebalance --apply`. Only nodes and pods are indispensable.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: { name: berth-reader }
rules:
  - apiGroups: ['']
    resources:
      [
        nodes,
        pods,
        namespaces,
        services,
        replicationcontrollers,
        persistentvolumes,
        persistentvolumeclaims,
        limitranges,
        resourcequotas,
        serviceaccounts,
      ]
    verbs: [list]
  - { apiGroups: [apps], resources: [replicasets, statefulsets, deployments, daemonsets], verbs: [list] }
  - { apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list] }
  - { apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list] }
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses, csinodes, csidrivers, csistoragecapacities, volumeattachments]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, resourceslices, resourceclaims, resourceclaimtemplates, devicetaintrules]
    verbs: [list]
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list] }
  - { apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list] }
  # To tell which webhooks and policies would see a new pod.
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      [
        mutatingwebhookconfigurations,
        validatingwebhookconfigurations,
        mutatingadmissionpolicies,
        mutatingadmissionpolicybindings,
        validatingadmissionpolicies,
        validatingadmissionpolicybindings,
      ]
    verbs: [list]
  # The custom workloads that berth knows, where the cluster has them. Add those of your policy's workloadKinds.
  - { apiGroups: [argoproj.io], resources: [rollouts], verbs: [list] }
  - { apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [list] }
  - { apiGroups: [apps.kruise.io], resources: [clonesets, statefulsets, daemonsets], verbs: [list] }
  - { apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list] }
  - apiGroups: [scheduling.k8s.io, scheduling.x-k8s.io, scheduling.volcano.sh]
    resources: [podgroups]
    verbs: [list]
  - apiGroups: [kubeflow.org]
    resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs]
    verbs: [list]
  - { apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [list] }
  - { apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list] }
  - { apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list] }
  - { apiGroups: [monitoring.coreos.com], resources: [prometheuses, alertmanagers], verbs: [list] }
  - { apiGroups: [postgresql.cnpg.io], resources: [clusters], verbs: [list] }
  - { apiGroups: [kafka.strimzi.io], resources: [kafkanodepools], verbs: [list] }
  - { apiGroups: [core.strimzi.io], resources: [strimzipodsets], verbs: [list] }
  # What else decides how many pods there are, how large, and on which nodes.
  - { apiGroups: [keda.sh], resources: [scaledobjects], verbs: [list] }
  - { apiGroups: [autoscaling.k8s.io], resources: [verticalpodautoscalers], verbs: [list] }
  - { apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list] }
  # To tell which namespaces Argo CD creates.
  - { apiGroups: [argoproj.io], resources: [applications], verbs: [list] }
  # To tell whether a scheduler runs.
  - { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list] }
  # For NodeLoad without Prometheus.
  - { apiGroups: [metrics.k8s.io], resources: [nodes], verbs: [list] }
  # To find the installed policy, and to tell whether a ConfigMap that a release names exists. berth keeps only the names
  # of their keys. For the policy alone, the right is needed only in berth's namespace. Without these two, pass --policy.
  - { apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [list] }
  - { apiGroups: [''], resources: [configmaps], verbs: [list] }
