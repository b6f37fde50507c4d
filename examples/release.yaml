# It needs more room than the cluster has: berth simulate -f examples/release.yaml --snapshot examples/snapshot.yaml
apiVersion: apps/v1
kind: Deployment
metadata: { name: search }
spec:
  replicas: 8
  selector: { matchLabels: { app: search } }
  template:
    metadata: { labels: { app: search } }
    spec:
      containers: [{ name: search, image: search, resources: { requests: { cpu: '3', memory: 4Gi } } }]
