# It fits nowhere. Ask why: berth explain -f examples/pending.yaml --snapshot examples/snapshot.yaml
apiVersion: v1
kind: Pod
metadata: { name: analytics }
spec:
  nodeSelector: { disk: ssd }
  containers: [{ name: analytics, image: analytics, resources: { requests: { cpu: '10', memory: 8Gi } } }]
