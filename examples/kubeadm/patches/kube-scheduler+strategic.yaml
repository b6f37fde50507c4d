# Adds berth to kube-scheduler's static pod. The pod is on the host network, so everything listens on loopback.
spec:
  containers:
    - name: kube-scheduler
      # It must not keep the lease while berth alone is broken.
      livenessProbe:
        httpGet: { scheme: HTTP, host: 127.0.0.1, port: 8888, path: /healthz/scheduler }
        failureThreshold: 3
      startupProbe:
        httpGet: { scheme: HTTP, host: 127.0.0.1, port: 8888, path: /readyz }
        # Ten minutes for the first list of a large cluster.
        failureThreshold: 60
    - name: berth
      # Your build. A static pod cannot use a pull Secret.
      image: berth:0.3.0
      args:
        - serve
        - --kubeconfig=/etc/kubernetes/scheduler.conf
        - --policy=/etc/kubernetes/berth/policy.yaml
        - --mode=decide
        - --port=8888
        - --scheduler-config=/etc/kubernetes/berth/scheduler-config.yaml
      env:
        - name: NODE_OPTIONS
          value: --max-old-space-size=768
      resources:
        requests: { cpu: 100m, memory: 256Mi }
        limits: { memory: 1Gi }
      livenessProbe:
        httpGet: { host: 127.0.0.1, port: 8888, path: /healthz }
        timeoutSeconds: 5
        failureThreshold: 6
      securityContext:
        # Only root may read scheduler.conf.
        runAsUser: 0
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: kubeconfig, mountPath: /etc/kubernetes/scheduler.conf, readOnly: true }
        - { name: berth, mountPath: /etc/kubernetes/berth, readOnly: true }
