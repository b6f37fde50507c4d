# It fits nowhere until a pod of lower priority makes room.
apiVersion: v1
kind: Pod
metadata: { name: checkout }
spec:
  priorityClassName: high
  containers: [{ name: checkout, image: checkout, resources: { requests: { cpu: '6', memory: 4Gi } } }]
