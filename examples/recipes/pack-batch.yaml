# Pack batch work onto few nodes, so that the rest can be scaled down, and spread the web tier.
apiVersion: berth/v1
kind: Policy
profiles:
  - name: batch
    match: { namespaces: [batch] }
    scores:
      NodeResourcesFit: { strategy: MostAllocated, weight: 10 }
      PodTopologySpread: false
  - name: web
    match: { podSelector: { matchLabels: { tier: web } } }
    scores:
      PodTopologySpread: { weight: 10 }
