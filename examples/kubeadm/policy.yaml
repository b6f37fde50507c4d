apiVersion: berth/v1
kind: Policy
profiles:
  - name: batch
    match:
      namespaces: [batch]
    scores:
      NodeResourcesFit: { weight: 10, strategy: MostAllocated }
