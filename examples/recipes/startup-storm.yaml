# Let at most three pods start on a node at once.
apiVersion: berth/v1
kind: Policy
profiles:
  - name: default
    filters:
      StartupThrottle: { max: 3, timeout: 2m, maxWait: 10m }
