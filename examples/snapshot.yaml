# A small cluster. The demo creates it, and any command takes it as --snapshot.
apiVersion: v1
kind: Namespace
metadata: { name: batch }
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: { name: low }
value: -10
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: { name: high }
value: 1000
---
apiVersion: v1
kind: Node
metadata:
  name: a-1
  labels:
    { kubernetes.io/hostname: a-1, topology.kubernetes.io/zone: zone-a, capacity: on-demand, pool: general, disk: ssd }
status:
  capacity: { cpu: '8', memory: 32Gi, pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: a-2
  labels: { kubernetes.io/hostname: a-2, topology.kubernetes.io/zone: zone-a, capacity: spot, pool: spot }
status:
  capacity: { cpu: '4', memory: 16Gi, pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: b-1
  labels:
    { kubernetes.io/hostname: b-1, topology.kubernetes.io/zone: zone-b, capacity: on-demand, pool: general, disk: ssd }
status:
  capacity: { cpu: '8', memory: 32Gi, pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: b-2
  labels: { kubernetes.io/hostname: b-2, topology.kubernetes.io/zone: zone-b, capacity: spot, pool: spot }
status:
  capacity: { cpu: '4', memory: 16Gi, pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: c-1
  labels: { kubernetes.io/hostname: c-1, topology.kubernetes.io/zone: zone-c, capacity: on-demand, pool: general }
status:
  capacity: { cpu: '4', memory: 16Gi, pods: '110' }
---
apiVersion: v1
kind: Node
metadata:
  name: c-gpu
  labels:
    { kubernetes.io/hostname: c-gpu, topology.kubernetes.io/zone: zone-c, capacity: on-demand, pool: gpu, disk: ssd }
spec:
  taints: [{ key: nvidia.com/gpu, effect: NoSchedule }]
status:
  capacity: { cpu: '16', memory: 64Gi, pods: '110', nvidia.com/gpu: '4' }
---
apiVersion: v1
kind: Pod
metadata: { name: postgres, namespace: default, labels: { app: postgres } }
spec:
  nodeName: a-1
  priorityClassName: high
  priority: 1000
  terminationGracePeriodSeconds: 0
  containers: [{ name: main, image: postgres, resources: { requests: { cpu: '5', memory: 16Gi } } }]
---
apiVersion: v1
kind: Pod
metadata: { name: reindex, namespace: batch, labels: { app: reindex } }
spec:
  nodeName: b-1
  priorityClassName: low
  priority: -10
  terminationGracePeriodSeconds: 0
  containers: [{ name: main, image: reindex, resources: { requests: { cpu: '5', memory: 8Gi } } }]
