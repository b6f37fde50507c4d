apiVersion: berth/v1
kind: Policy
profiles:
  - name: pack
    scores:
      # Fill the fullest node that fits. Pods' own spread and affinity still count.
      NodeResourcesFit: { strategy: MostAllocated, weight: 20 }
filters:
  StartupThrottle: { max: 5, maxWait: 2m }
nodePools:
  - { name: work, selector: { matchLabels: { pool: work } }, price: 0.5, min: 1 }
