# Six nodes of eight GPUs in two racks, for docs/training.md.
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Node
    metadata: { name: a1, labels: { kubernetes.io/hostname: a1, rack: a } }
    status: { allocatable: { cpu: '96', memory: 512Gi, pods: '110', nvidia.com/gpu: '8' } }
  - apiVersion: v1
    kind: Node
    metadata: { name: a2, labels: { kubernetes.io/hostname: a2, rack: a } }
    status: { allocatable: { cpu: '96', memory: 512Gi, pods: '110', nvidia.com/gpu: '8' } }
  - apiVersion: v1
    kind: Node
    metadata: { name: a3, labels: { kubernetes.io/hostname: a3, rack: a } }
    status: { allocatable: { cpu: '96', memory: 512Gi, pods: '110', nvidia.com/gpu: '8' } }
  - apiVersion: v1
    kind: Node
    metadata: { name: b1, labels: { kubernetes.io/hostname: b1, rack: b } }
    status: { allocatable: { cpu: '96', memory: 512Gi, pods: '110', nvidia.com/gpu: '8' } }
  - apiVersion: v1
    kind: Node
    metadata: { name: b2, labels: { kubernetes.io/hostname: b2, rack: b } }
    status: { allocatable: { cpu: '96', memory: 512Gi, pods: '110', nvidia.com/gpu: '8' } }
  - apiVersion: v1
    kind: Node
    metadata: { name: b3, labels: { kubernetes.io/hostname: b3, rack: b } }
    status: { allocatable: { cpu: '96', memory: 512Gi, pods: '110', nvidia.com/gpu: '8' } }
