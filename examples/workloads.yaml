apiVersion: apps/v1
kind: Deployment
metadata: { name: web }
spec:
  replicas: 6
  selector: { matchLabels: { app: web } }
  template:
    metadata: { labels: { app: web } }
    spec:
      containers: [{ name: web, image: nginx, resources: { requests: { cpu: 250m, memory: 256Mi } } }]
---
apiVersion: batch/v1
kind: Job
metadata: { name: report, namespace: batch }
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      containers: [{ name: report, image: report, resources: { requests: { cpu: '1', memory: 2Gi } } }]
