# yaml-language-server: $schema=../policy.schema.json
apiVersion: berth/v1
kind: Policy
# The pods of a job start together or not at all.
filters: { Gang: true }
nodePools:
  - { name: general, selector: { matchLabels: { pool: general } }, price: 0.38 }
  - { name: spot, selector: { matchLabels: { pool: spot } }, price: 0.06 }
  - { name: gpu, selector: { matchLabels: { pool: gpu } }, price: 3.9 }
profiles:
  - name: batch
    match: { namespaces: [batch] }
    filters:
      on-spot:
        rule: Expression
        expression: node.labels['capacity'] == 'spot'
        reason: batch work runs on spot nodes
        maxWait: 10m
    scores:
      NodeResourcesFit: { strategy: MostAllocated, weight: 10 }
  - name: services
    filters:
      MaxPodsPerDomain: { topologyKey: topology.kubernetes.io/zone, max: 2, maxWait: 5m }
